(** Inequalities for exp, ln, roots, powers and pi. Most come from the tangent 1 + u <= exp u.

    Here and in later files, the keyword Fact marks an inequality that an export may try by itself. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Identities.

Fact exp_positive u : 0 < exp u.
Proof. apply exp_pos. Qed.

Fact exp_le_exp u v : u <= v -> exp u <= exp v.
Proof. intros [less | ->]; [left; apply exp_increasing, less | lra]. Qed.

Fact exp_lt_exp u v : u < v -> exp u < exp v.
Proof. apply exp_increasing. Qed.

Fact exp_ge_tangent u : 1 + u <= exp u.
Proof. apply exp_ineq1_le. Qed.

Fact exp_le_reciprocal u : u < 1 -> exp u <= 1 / (1 - u).
Proof.
  intros. replace u with (- - u) at 1 by ring. rewrite exp_opposite. unfold Rdiv. rewrite !Rmult_1_l.
  apply Rinv_le_contravar; [lra | apply exp_ge_tangent].
Qed.

Fact ln_le_ln u v : 0 < u -> u <= v -> ln u <= ln v.
Proof. intros ? [less | ->]; [left; apply ln_increasing; assumption | lra]. Qed.

Fact ln_lt_ln u v : 0 < u -> u < v -> ln u < ln v.
Proof. apply ln_increasing. Qed.

Fact ln_le_tangent u : 0 < u -> ln u <= u - 1.
Proof. intros. pose proof (exp_ge_tangent (ln u)) as tangent. rewrite exp_ln in tangent; lra. Qed.

Fact ln_ge_reciprocal u : 0 < u -> 1 - 1 / u <= ln u.
Proof.
  intros. assert (positive : 0 < 1 / u) by (apply Rdiv_lt_0_compat; lra).
  apply ln_le_tangent in positive. rewrite ln_quotient, ln_1 in positive; lra.
Qed.

Fact ln_le_root u : 0 < u -> ln u <= 2 * (sqrt u - 1).
Proof.
  intros positive. pose proof (ln_le_tangent _ (sqrt_lt_R0 u positive)) as tangent.
  rewrite ln_of_sqrt in tangent; lra.
Qed.

Fact ln_ge_reciprocal_root u : 0 < u -> 2 * (1 - 1 / sqrt u) <= ln u.
Proof.
  intros positive. pose proof (ln_ge_reciprocal _ (sqrt_lt_R0 u positive)) as below.
  rewrite ln_of_sqrt in below; lra.
Qed.

Fact sqrt_nonnegative u : 0 <= sqrt u.
Proof. apply sqrt_pos. Qed.

Fact sqrt_positive u : 0 < u -> 0 < sqrt u.
Proof. apply sqrt_lt_R0. Qed.

Fact sqrt_le_sqrt u v : u <= v -> sqrt u <= sqrt v.
Proof. apply sqrt_le_1_alt. Qed.

(** Bernoulli's inequality, from the tangent to exp at ln u. *)
Fact power_ge_tangent u v : 0 < u -> 1 <= v -> 1 + v * (u - 1) <= power u v.
Proof.
  intros positive ?. rewrite power_of_positive by assumption.
  replace (v * ln u) with (ln u + (v - 1) * ln u) by ring. rewrite exp_plus, exp_ln by assumption.
  pose proof (exp_ge_tangent ((v - 1) * ln u)).
  assert (u - 1 <= u * ln u).
  { replace (u - 1) with (u * (1 - 1 / u)) by (field; lra). pose proof (ln_ge_reciprocal u positive). nra. }
  nra.
Qed.

(** Bernoulli's inequality for v in (0, 1], by [power_ge_tangent] at the exponent 1 / v. *)
Fact power_le_tangent u v : 0 < u -> 0 < v <= 1 -> power u v <= 1 + v * (u - 1).
Proof.
  intros ? ?. rewrite power_of_positive by assumption.
  assert (order : 1 <= / v) by (rewrite <- Rinv_1; apply Rinv_le_contravar; lra).
  pose proof (power_ge_tangent _ _ (exp_pos (v * ln u)) order) as tangent.
  rewrite power_of_positive, ln_exp in tangent by apply exp_pos.
  replace (/ v * (v * ln u)) with (ln u) in tangent by (field; lra). rewrite exp_ln in tangent by assumption.
  apply (Rmult_le_compat_l v) in tangent; [|lra]. field_simplify in tangent; lra.
Qed.

(** The Taylor polynomials of exp increase to it. *)
Lemma exp_ge_partial_sum u k : 0 <= u -> sum_f_R0 (fun j => / fact j * u ^ j) k <= exp u.
Proof.
  intros. apply sum_incr; [apply E1_cvg|]. intros j.
  apply Rmult_le_pos; [left; apply Rinv_0_lt_compat, INR_fact_lt_0 | apply pow_le; assumption].
Qed.

(** Rough values of the constants that bounds often hold. They spare a proof the library Interval. *)
Fact e_ge_series : 271825 / 100000 <= exp 1.
Proof.
  eapply Rle_trans; [|apply (exp_ge_partial_sum 1 7); lra].
  cbn [sum_f_R0]. rewrite !fact_simpl, !mult_INR. simpl. lra.
Qed.

Fact e_le_3 : exp 1 <= 3.
Proof. exact exp_le_3. Qed.

Fact ln_2_le_series : ln 2 <= 7 / 10.
Proof.
  rewrite <- (ln_exp (7 / 10)). apply ln_le_ln; [lra|].
  eapply Rle_trans; [|apply (exp_ge_partial_sum _ 3); lra]. simpl. lra.
Qed.

(** (30 / 29) ^ 20 is below 2. *)
Fact ln_2_ge_two_thirds : 2 / 3 <= ln 2.
Proof.
  assert (factor : 1 - 1 / (30 / 29) <= ln (30 / 29)) by (apply ln_ge_reciprocal; lra).
  assert (product : ln ((30 / 29) ^ 20) <= ln 2) by (apply ln_le_ln; lra).
  rewrite ln_pow in product by lra. simpl INR in product. lra.
Qed.

Fact PI_gt_3 : 3 < PI.
Proof. pose proof PI2_3_2. lra. Qed.

Fact PI_le_4 : PI <= 4.
Proof. exact PI_4. Qed.

Lemma exp_ge_tangent_at y u : exp y * (1 + u - y) <= exp u.
Proof.
  replace u with (y + (u - y)) at 2 by ring. rewrite exp_plus.
  apply Rmult_le_compat_l; [left; apply exp_pos|]. pose proof (exp_ge_tangent (u - y)). lra.
Qed.

Lemma ln_le_tangent_at y u : 0 < y -> 0 < u -> y * (ln u - ln y) <= u - y.
Proof. intros. pose proof (exp_ge_tangent_at (ln y) (ln u)) as tangent. rewrite !exp_ln in tangent; lra. Qed.

(** The convexity of exp, from its tangent at the mixture. *)
Lemma exp_below_chord t u v : 0 <= t <= 1 -> exp (t * u + (1 - t) * v) <= t * exp u + (1 - t) * exp v.
Proof.
  intros. set (m := t * u + (1 - t) * v).
  apply Rle_trans with (t * (exp m * (1 + u - m)) + (1 - t) * (exp m * (1 + v - m))); [unfold m; lra|].
  apply Rplus_le_compat; apply Rmult_le_compat_l; apply exp_ge_tangent_at || lra.
Qed.

(** The convex conjugate of t ln t is exp (y - 1). *)
Lemma entropy_conjugate t y : 0 < t -> t * y - t * ln t <= exp (y - 1).
Proof. intros. pose proof (exp_ge_tangent_at (ln t) (y - 1)) as tangent. rewrite exp_ln in tangent; lra. Qed.

Lemma exp_of_multiple (k : nat) u : exp (k * u) = exp u ^ k.
Proof. rewrite <- Rpower_pow by apply exp_pos. unfold Rpower. rewrite ln_exp. reflexivity. Qed.

Lemma le_of_ln u v : 0 < u -> 0 < v -> ln u <= ln v -> u <= v.
Proof. intros ? ? below. apply exp_le_exp in below. rewrite !exp_ln in below; assumption. Qed.

Lemma le_of_exp u v : exp u <= exp v -> u <= v.
Proof. intros below. apply ln_le_ln in below; [rewrite !ln_exp in below; exact below | apply exp_pos]. Qed.

Lemma le_of_squares u v : 0 <= v -> u ^ 2 <= v ^ 2 -> u <= v.
Proof. intros. nra. Qed.

Lemma lt_of_squares u v : 0 <= v -> u ^ 2 < v ^ 2 -> u < v.
Proof. intros. nra. Qed.

Lemma le_sqrt_of_square u v : u ^ 2 <= v -> u <= sqrt v.
Proof.
  intros. pose proof (pow2_ge_0 u). apply le_of_squares; [apply sqrt_pos | rewrite sqrt_squared; lra].
Qed.

Lemma whole_multiple_above width limit : 0 < width -> exists steps : nat, limit <= steps * width.
Proof.
  intros. pose proof (Rle_abs limit). pose proof (Rabs_pos limit).
  destruct (archimed_cor1 (width / (Rabs limit + 1))) as (steps & small & positive).
  - apply Rdiv_lt_0_compat; lra.
  - exists steps. apply lt_0_INR in positive.
    apply (Rmult_lt_compat_l (steps * (Rabs limit + 1))) in small; [|nra]. field_simplify in small; lra.
Qed.
