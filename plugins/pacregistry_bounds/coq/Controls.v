(** Controls: the definitions reject false bounds, and take their usual values.

    One problem serves throughout. The example is a fair coin, each of two predictors loses 1 unless it names
    the side that comes up, and the prior is uniform. Every posterior has true risk 1/2. After one toss, the
    point mass on the side that came up has empirical risk 0 and KL divergence ln 2. *)

From Coq Require Import Reals List Lra.
From PacBayes Require Import Validity Definitions Identities Elementary Expectation Confidence Relaxations.
From PacBayes Require Import Chernoff.

Definition fair_coin : law bool := (1 / 2, true) :: (1 / 2, false) :: nil.

Lemma fair_coin_is_probability : is_probability fair_coin.
Proof. split; [intros w a [[= <- _] | [[= <- _] | []]] | simpl]; lra. Qed.

Definition guessing_loss (guess side : bool) : R := if Bool.eqb guess side then 0 else 1.

Lemma guessing_loss_range guess side : 0 <= guessing_loss guess side <= 1.
Proof. unfold guessing_loss. destruct (Bool.eqb guess side); lra. Qed.

Definition coin_guessing : problem := {|
  data := fair_coin;
  prior := fair_coin;
  loss := guessing_loss;
  data_is_probability := fair_coin_is_probability;
  prior_is_probability := fair_coin_is_probability;
  loss_is_nonnegative := fun guess side => proj1 (guessing_loss_range guess side) |}.

Definition point_density (guess h : bool) : R := if Bool.eqb guess h then 2 else 0.

Lemma point_density_nonnegative guess h : 0 <= point_density guess h.
Proof. unfold point_density. destruct (Bool.eqb guess h); lra. Qed.

Lemma point_density_has_mean_one guess : mean fair_coin (point_density guess) = 1.
Proof. unfold point_density. destruct guess; simpl; lra. Qed.

Definition point_mass (guess : bool) : posterior coin_guessing :=
  Build_posterior coin_guessing _ (point_density_nonnegative guess) (point_density_has_mean_one guess).

(** For s < 1, s ln s lies between - 2 sqrt s and 0. *)
Lemma kl_integrand_at_zero : has_value (fun t => t * ln t) 0 0.
Proof.
  right. split; [reflexivity|]. intros eps ?. exists (Rmin 1 ((eps / 2) ^ 2)).
  split; [apply Rmin_pos; nra|]. intros s [positive small]. apply Rmin_Rgt in small as [below_1 below_eps].
  pose proof (sqrt_lt_R0 s positive). pose proof (sqrt_squared s (Rlt_le _ _ positive)) as square.
  assert (sqrt s < eps / 2) by (apply lt_of_squares; lra).
  assert (upper : ln s < 0) by (rewrite <- ln_1; apply ln_lt_ln; lra).
  assert (s * (1 / sqrt s) = sqrt s) by (rewrite <- square at 1; field; lra).
  pose proof (ln_ge_reciprocal_root s positive). apply Rabs_def1; nra.
Qed.

(** So D(0) is the limit, and a bound in KL covers posteriors that leave predictors out. *)
Theorem point_mass_has_kl_ln_2 guess : has_divergence (point_mass guess) (fun t => t * ln t) (ln 2).
Proof.
  exists (fun h => if Bool.eqb guess h then 2 * ln 2 else 0). split.
  - intros h. simpl. unfold point_density.
    destruct (Bool.eqb guess h); [left; lra | exact kl_integrand_at_zero].
  - destruct guess; simpl; lra.
Qed.

(** The reverse KL divergence is infinite there, although Coq's ln 0 is 0. *)
Theorem zero_density_has_no_reverse_kl P (rho : posterior P) h d :
  density rho h = 0 -> ~ has_divergence rho (fun t => - ln t) d.
Proof.
  intros zero (v & values & _). destruct (values h) as [[? _] | [_ limit]]; [lra|].
  destruct (limit 1 Rlt_0_1) as (eta & ? & near). set (s := Rmin (eta / 2) (exp (- v h - 1))).
  assert (0 < s) by (apply Rmin_pos; [lra | apply exp_pos]).
  assert (s <= eta / 2) by apply Rmin_l.
  assert (ln s <= - v h - 1) by (rewrite <- ln_exp; apply ln_le_ln; [assumption | apply Rmin_r]).
  pose proof (near s). pose proof (Rle_abs (- ln s - v h)). lra.
Qed.

(** A bound that is below 1/2 at x = 0 and d = ln 2 fails on both samples of one toss. *)
Lemma coin_guessing_refutes b delta : delta < 1 -> b 0 (ln 2) < 1 / 2 ->
  ~ valid (loss_at_most 1) 1 delta (holds (fun t => t * ln t) b).
Proof.
  intros ? small is_valid.
  specialize (is_valid coin_guessing (fun guess side => proj2 (guessing_loss_range guess side))).
  revert is_valid. apply Rlt_not_le, Rlt_le_trans with 1; [assumption|].
  apply (mean_at_least fair_coin); [exact fair_coin_is_probability|]. intros side. simpl.
  destruct (indicator_cases (~ holds (fun t => t * ln t) b coin_guessing (side :: nil)))
    as [[_ fails] | [never _]]; [rewrite fails; lra|].
  destruct never. intros bounded. specialize (bounded _ _ (point_mass_has_kl_ln_2 side)).
  replace (true_risk (point_mass side)) with (1 / 2) in bounded by (destruct side; cbv; lra).
  replace (empirical_risk (point_mass side) _) with 0 in bounded by (destruct side; cbv; lra). lra.
Qed.

Theorem empirical_risk_is_not_valid :
  ~ valid (loss_at_most 1) 1 (1 / 4) (holds (fun t => t * ln t) (fun x d => x)).
Proof. apply coin_guessing_refutes; lra. Qed.

(** The kl test bound, at n = 1 and delta = 3/4, holds for each single predictor of every problem. *)
Theorem test_bound_holds_for_each_predictor P h : loss_at_most 1 P ->
  with_confidence P 1 (3 / 4)
    (fun sample => mean (data P) (loss P h) <= klinv (average sample (loss P h)) (ln (4 / 3))).
Proof.
  intros bounded. replace (3 / 4) with (exp (- 1%nat * ln (4 / 3))).
  - apply kl_test_bound; [simpl; lra | rewrite <- ln_1; apply ln_le_ln; lra | auto using loss_is_nonnegative].
  - rewrite <- Ropp_mult_distr_l, Rmult_1_l, exp_opposite, exp_ln; lra.
Qed.

(** It ignores the divergence, and is not valid: the posterior may be chosen after the sample. *)
Theorem test_bound_is_not_valid :
  ~ valid (loss_at_most 1) 1 (3 / 4) (holds (fun t => t * ln t) (fun x d => klinv x (ln (4 / 3)))).
Proof.
  apply coin_guessing_refutes; [lra|].
  pose proof (ln_le_tangent (4 / 3)). pose proof (ln_ge_reciprocal (4 / 3)).
  apply Rle_lt_trans with (0 + sqrt (ln (4 / 3) / 2)); [apply klinv_le_pinsker; lra|].
  rewrite Rplus_0_l. apply lt_of_squares; [|rewrite sqrt_squared]; lra.
Qed.

Theorem xi_first_values : xi 1 = 2 /\ xi 2 = 5 / 2 /\ xi 3 = 26 / 9.
Proof. unfold xi. simpl. repeat split; field. Qed.

Lemma floor_between (z : Z) u : IZR z <= u < IZR z + 1 -> floor u = IZR z.
Proof.
  intros. unfold floor, Int_part. rewrite <- (tech_up u (z + 1)), minus_IZR; rewrite plus_IZR; lra.
Qed.

Theorem floor_values : floor (- 3 / 2) = - 2 /\ floor 2 = 2 /\ floor (3 / 2) = 1.
Proof. repeat split; apply floor_between; lra. Qed.

Theorem ceil_values : ceil (- 3 / 2) = - 1 /\ ceil 2 = 2 /\ ceil (3 / 2) = 2.
Proof.
  unfold ceil. repeat split;
    [rewrite (floor_between 1) | rewrite (floor_between (-2)) | rewrite (floor_between (-2))]; lra.
Qed.
