(** Inequalities between divergences.

    Each comes from an inequality between the generators D for t > 0, up to a multiple of t - 1, whose prior
    mean is 0. Total variation is bounded in two ways. The Cauchy-Schwarz inequality bounds its square by a
    quarter of the mean of (t - 1)^2 / w, for a weight w of mean 1, and Pinsker's inequality follows. Le Cam's
    inequality bounds it by the Hellinger divergence, and that of Bretagnolle and Huber follows. The Renyi
    divergence increases with its order because powers below 1, and the logarithm, are below their
    tangents. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Identities Elementary Powers Calculus Expectation.
From PacBayes Require Import Divergence ChangeOfMeasure.

(** The total variation distance between the posterior and the prior. *)
Definition variation {P} (rho : posterior P) : R := mean (prior P) (fun h => Rabs (density rho h - 1) / 2).

Lemma variation_range {P} (rho : posterior P) : 0 <= variation rho <= 1.
Proof.
  pose proof (prior_is_probability P) as is_law. split.
  - apply mean_at_least; [exact is_law|]. intros h. pose proof (Rabs_pos (density rho h - 1)). lra.
  - apply Rle_trans with (mean (prior P) (fun h => / 2 * density rho h + / 2)).
    + apply mean_le; [exact is_law|]. intros h. pose proof (density_is_nonnegative P rho h).
      split_Rabs; lra.
    + rewrite mean_affine, density_has_mean_one by exact is_law. lra.
Qed.

Lemma variation_at_most {P} (rho : posterior P) u :
  variation rho <= u -> divergence_at_most rho (fun t => Rabs (t - 1) / 2) u.
Proof.
  intros below. eexists. split; [|exact below]. intros h. cbv beta.
  destruct (density_is_nonnegative P rho h) as [? | <-]; [left; lra | right; split; [reflexivity|]].
  intros eps ?. exists 1. split; [lra|]. intros. split_Rabs; lra.
Qed.

Lemma variation_at_most_root {P} (rho : posterior P) u :
  variation rho ^ 2 <= u -> divergence_at_most rho (fun t => Rabs (t - 1) / 2) (sqrt u).
Proof. intros. apply variation_at_most, le_sqrt_of_square. assumption. Qed.

Lemma variation_at_most_half_root {P} (rho : posterior P) u :
  4 * variation rho ^ 2 <= u -> divergence_at_most rho (fun t => Rabs (t - 1) / 2) (sqrt u / 2).
Proof. intros. apply variation_at_most. pose proof (le_sqrt_of_square (2 * variation rho) u). lra. Qed.

(** Total variation is the posterior mean minus the prior mean of sign(density - 1) / 2. *)
Lemma variation_by_line {P} {rho : posterior P} {D u} scale a c e : divergence_at_most rho D u ->
  0 <= scale -> 0 <= a -> (forall t, 0 < t -> scale * Rabs (t - 1) <= a * D t + c * (t - 1) + e) ->
  2 * scale * variation rho <= a * u + e.
Proof.
  intros divergence ? nonnegative line. set (f h := if Rcase_abs (density rho h - 1) then - scale else scale).
  assert (moved : posterior_mean rho f <= a * u + e + mean (prior P) f).
  { apply (change_of_measure f f (divergence_by_line _ a c e divergence nonnegative line)).
    intros h t _. unfold f. destruct (Rcase_abs (density rho h - 1)); split_Rabs; nra. }
  enough (posterior_mean rho f = 2 * scale * variation rho + mean (prior P) f) by lra.
  unfold variation. rewrite <- mean_scale, <- mean_plus. apply mean_ext. intros h.
  unfold f, Rabs. destruct (Rcase_abs (density rho h - 1)); field.
Qed.

(** The Cauchy-Schwarz inequality, with the weight 1 + k (t - 1). *)
Lemma variation_by_cauchy_schwarz {P} {rho : posterior P} {D u} k a c e : divergence_at_most rho D u ->
  0 <= k <= 1 -> 0 <= a ->
  (forall t, 0 < t -> (t - 1) ^ 2 / (1 + k * (t - 1)) <= a * D t + c * (t - 1) + e) ->
  4 * variation rho ^ 2 <= a * u + e.
Proof.
  intros divergence ? ? line. pose proof (variation_range rho). set (v := variation rho) in *.
  enough (2 * (4 * v) * v <= a * u + (e + 4 * v ^ 2)) by lra.
  apply (variation_by_line _ a (c + 4 * v ^ 2 * k) _ divergence); [lra .. |]. intros t positive.
  specialize (line t positive). set (w := 1 + k * (t - 1)) in *. assert (0 < w) by (unfold w; nra).
  enough (4 * v * Rabs (t - 1) <= (t - 1) ^ 2 / w + 4 * v ^ 2 * w) by (unfold w in *; lra).
  apply Rmult_le_reg_r with w; [assumption|]. rewrite <- (pow2_abs (t - 1)).
  pose proof (pow2_ge_0 (Rabs (t - 1) - 2 * v * w)). field_simplify; lra.
Qed.

(** The gap between the two sides, divided by 2 t, has a derivative of the sign of t - 1. *)
Lemma pinsker_generator t : 0 < t -> (t - 1) ^ 2 / (1 + 1 / 3 * (t - 1)) <= 2 * (t * ln t - (t - 1)).
Proof.
  intros. set (g u := ln u - (u - 1) * (5 * u + 1) / (2 * u * (u + 2))).
  set (square u := ((u - 1) / (u * (u + 2))) ^ 2).
  assert (sign : forall u, 0 <= square u) by (intros; apply pow2_ge_0).
  assert (derivative : forall u, 0 < u -> derivable_pt_lim g u (square u * (u - 1))).
  { intros u ?. unfold g, square. differentiate; [lra | nra | field; lra]. }
  assert (least : g 1 <= g t).
  { destruct (Rle_lt_dec 1 t).
    - apply (le_by_derivative g (fun u => square u * (u - 1))); [assumption | intros u ? ..].
      + apply derivative. lra.
      + specialize (sign u). nra.
    - apply Ropp_le_cancel, (le_by_derivative (fun u => - g u) (fun u => - (square u * (u - 1))));
        [lra | intros u ? ..].
      + apply (derivable_pt_lim_opp g), derivative. lra.
      + specialize (sign u). nra. }
  replace (g 1) with 0 in least by (unfold g; rewrite ln_1; field).
  replace (2 * (t * ln t - (t - 1))) with ((t - 1) ^ 2 / (1 + 1 / 3 * (t - 1)) + 2 * t * g t)
    by (unfold g; field; lra).
  nra.
Qed.

Lemma pinsker {P} {rho : posterior P} (u : R) :
  divergence_at_most rho (fun t => t * ln t) u ->
  divergence_at_most rho (fun t => Rabs (t - 1) / 2) (sqrt (u / 2)).
Proof.
  intros divergence. apply variation_at_most_root. enough (4 * variation rho ^ 2 <= 2 * u + 0) by lra.
  apply (variation_by_cauchy_schwarz (1 / 3) 2 (-2) 0 divergence); [lra .. |].
  intros t ?. pose proof (pinsker_generator t). lra.
Qed.

(** Pinsker's inequality for KL(prior, posterior), from [pinsker_generator] at 1 / t. *)
Lemma reverse_pinsker {P} {rho : posterior P} (u : R) :
  divergence_at_most rho (fun t => - ln t) u ->
  divergence_at_most rho (fun t => Rabs (t - 1) / 2) (sqrt (u / 2)).
Proof.
  intros divergence. apply variation_at_most_root. enough (4 * variation rho ^ 2 <= 2 * u + 0) by lra.
  apply (variation_by_cauchy_schwarz (2 / 3) 2 2 0 divergence); [lra .. |]. intros t positive.
  pose proof (pinsker_generator (/ t) (Rinv_0_lt_compat t positive)) as below.
  rewrite ln_Rinv in below by exact positive. apply (Rmult_le_compat_l t) in below; [|lra].
  refine (Rle_trans _ _ _ _ (Rle_trans _ _ _ below _)); right; field; lra.
Qed.

(** From 2 k |t - 1| <= (sqrt t - 1)^2 + k^2 (sqrt t + 1)^2, at the best k, which is at most 1 for u <= 2. *)
Lemma variation_by_hellinger {P} {rho : posterior P} {u} :
  divergence_at_most rho (fun t => (sqrt t - 1) ^ 2) u -> u <= 2 -> variation rho ^ 2 <= u * (1 - u / 4).
Proof.
  intros divergence ?. pose proof (variation_range rho). set (k := 2 * variation rho / (4 - u)).
  assert (best : variation rho = k * (4 - u) / 2) by (unfold k; field; lra).
  assert (0 <= k <= 1) by nra.
  assert (line : 2 * (2 * k) * variation rho <= (1 - k ^ 2) * u + 4 * k ^ 2).
  { apply (variation_by_line _ _ (2 * k ^ 2) _ divergence); [lra | nra |]. intros t ?.
    rewrite <- (pow2_sqrt t) at 1 3 by lra. pose proof (pow2_ge_0 (sqrt t - 1 - k * (sqrt t + 1))).
    pose proof (pow2_ge_0 (sqrt t - 1 + k * (sqrt t + 1))). split_Rabs; lra. }
  rewrite best in *. apply (Rmult_le_compat_l (4 - u)) in line; lra.
Qed.

(** A lower bound on sqrt t puts the Hellinger divergence below 2 - 2 exp(-u/2), and Le Cam applies. *)
Lemma variation_by_affinity {P} {rho : posterior P} {D u} c : divergence_at_most rho D u ->
  (forall t, 0 < t -> exp (- u / 2) * (2 + u - D t + c * (t - 1)) <= 2 * sqrt t) ->
  variation rho ^ 2 <= 1 - exp (- u).
Proof.
  intros divergence line. pose proof (exp_pos (- u / 2)).
  replace (exp (- u)) with (exp (- u / 2) * exp (- u / 2)) by (rewrite <- exp_plus; f_equal; field).
  set (a := exp (- u / 2)) in *.
  assert (hellinger : divergence_at_most rho (fun t => (sqrt t - 1) ^ 2) (a * u + (2 - a * (2 + u)))).
  { apply (divergence_by_line _ a (1 - a * c) _ divergence); [lra|]. intros t positive.
    specialize (line t positive). pose proof (pow2_sqrt t). lra. }
  pose proof (variation_by_hellinger hellinger). lra.
Qed.

Lemma bretagnolle_huber {P} {rho : posterior P} (u : R) :
  divergence_at_most rho (fun t => t * ln t) u ->
  divergence_at_most rho (fun t => Rabs (t - 1) / 2) (sqrt (1 - exp (- u))).
Proof.
  intros divergence. apply variation_at_most_root, (variation_by_affinity (2 + u) divergence). intros t ?.
  replace (sqrt t) with (exp (ln t) * exp (- ln t / 2))
    by (rewrite <- exp_plus, <- exp_of_half_ln by assumption; f_equal; field).
  rewrite exp_ln by assumption. pose proof (exp_ge_tangent_at (- u / 2) (- ln t / 2)) as tangent.
  apply (Rmult_le_compat_l t) in tangent; lra.
Qed.

Lemma reverse_bretagnolle_huber {P} {rho : posterior P} (u : R) :
  divergence_at_most rho (fun t => - ln t) u ->
  divergence_at_most rho (fun t => Rabs (t - 1) / 2) (sqrt (1 - exp (- u))).
Proof.
  intros divergence. apply variation_at_most_root, (variation_by_affinity 0 divergence). intros t ?.
  rewrite <- exp_of_half_ln by assumption. pose proof (exp_ge_tangent_at (- u / 2) (ln t / 2)). lra.
Qed.

Lemma le_cam {P} {rho : posterior P} (u : R) :
  divergence_at_most rho (fun t => (sqrt t - 1) ^ 2) u ->
  divergence_at_most rho (fun t => Rabs (t - 1) / 2) (sqrt (Rmin u 2 * (1 - Rmin u 2 / 4))).
Proof.
  intros divergence. apply variation_at_most_root. unfold Rmin. destruct (Rle_dec u 2).
  - apply variation_by_hellinger; assumption.
  - pose proof (variation_range rho). nra.
Qed.

Lemma le_cam_root {P} {rho : posterior P} (u : R) :
  divergence_at_most rho (fun t => (sqrt t - 1) ^ 2) u ->
  divergence_at_most rho (fun t => Rabs (t - 1) / 2) (sqrt u).
Proof.
  intros divergence. apply variation_at_most_root. destruct (Rle_dec u 2) as [small|].
  - pose proof (variation_by_hellinger divergence small). nra.
  - pose proof (variation_range rho). nra.
Qed.

Lemma cauchy_schwarz_chi_square {P} {rho : posterior P} (u : R) :
  divergence_at_most rho (fun t => t ^ 2) u ->
  divergence_at_most rho (fun t => Rabs (t - 1) / 2) (sqrt (u - 1) / 2).
Proof.
  intros divergence. apply variation_at_most_half_root. replace (u - 1) with (1 * u + -1) by ring.
  apply (variation_by_cauchy_schwarz 0 1 (-2) _ divergence); [lra .. |]. intros. right. field.
Qed.

Lemma cauchy_schwarz_triangular {P} {rho : posterior P} (u : R) :
  divergence_at_most rho (fun t => 2 * (t - 1) ^ 2 / (t + 1)) u ->
  divergence_at_most rho (fun t => Rabs (t - 1) / 2) (sqrt u / 2).
Proof.
  intros divergence. apply variation_at_most_half_root. replace u with (1 * u + 0) by ring.
  apply (variation_by_cauchy_schwarz (1 / 2) 1 0 _ divergence); [lra .. |]. intros. right. field. lra.
Qed.

Lemma cauchy_schwarz_reverse_chi_square {P} {rho : posterior P} (u : R) :
  divergence_at_most rho (fun t => (t - 1) ^ 2 / t) u ->
  divergence_at_most rho (fun t => Rabs (t - 1) / 2) (sqrt u / 2).
Proof.
  intros divergence. apply variation_at_most_half_root. replace u with (1 * u + 0) by ring.
  apply (variation_by_cauchy_schwarz 1 1 0 _ divergence); [lra .. |]. intros. right. field. lra.
Qed.

(** t^beta is t times a concave power of t^(alpha-1), whose tangent is taken at u. *)
Lemma renyi_order {P} {rho : posterior P} (u alpha beta : R) : 1 < beta <= alpha ->
  divergence_at_most rho (fun t => power t alpha) u ->
  divergence_at_most rho (fun t => power t beta) (power u ((beta - 1) / (alpha - 1))).
Proof.
  intros ? divergence. assert (1 <= u) by (apply power_divergence_at_least_1 in divergence; lra).
  set (v := (beta - 1) / (alpha - 1)). assert (ratio : (alpha - 1) * v = beta - 1) by (unfold v; field; lra).
  assert (0 < v <= 1) by nra. pose proof (power_is_nonnegative u v).
  replace (power u v) with (power u v * v / u * u + power u v * (1 - v)) by (field; lra).
  apply (divergence_by_line _ _ (power u v * (1 - v)) _ divergence).
  - apply Rle_mult_inv_pos; [apply Rmult_le_pos|]; lra.
  - intros t ?. rewrite (power_peel t beta), (power_peel t alpha), <- ratio, <- power_of_power by assumption.
    pose proof (power_le_tangent_at u (power t (alpha - 1)) v) as tangent.
    apply (Rmult_le_compat_l t) in tangent; auto using power_is_positive; lra.
Qed.

(** The tangent to the logarithm at u, for t^(alpha-1). *)
Lemma renyi_order_one {P} {rho : posterior P} (u alpha : R) : 1 < alpha ->
  divergence_at_most rho (fun t => power t alpha) u ->
  divergence_at_most rho (fun t => t * ln t) (ln u / (alpha - 1)).
Proof.
  intros order divergence. pose proof (power_divergence_at_least_1 order divergence).
  replace (ln u / (alpha - 1)) with (/ (u * (alpha - 1)) * u + (ln u - 1) / (alpha - 1)) by (field; lra).
  apply (divergence_by_line _ _ ((ln u - 1) / (alpha - 1)) _ divergence).
  - left. apply Rinv_0_lt_compat. nra.
  - intros t ?. rewrite power_peel, power_of_positive by assumption.
    pose proof (exp_ge_tangent_at (ln u) ((alpha - 1) * ln t)) as tangent. rewrite exp_ln in tangent by lra.
    apply (Rmult_le_compat_l t) in tangent; [|lra].
    apply Rmult_le_reg_l with (u * (alpha - 1)); [nra|]. field_simplify; lra.
Qed.
