(** Inequalities for the elementary functions. *)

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

(** Bernoulli's inequality for an exponent in (0, 1], by the last one at the exponent 1 / v. *)
Fact power_le_tangent u v : 0 < u -> 0 < v <= 1 -> power u v <= 1 + v * (u - 1).
Proof.
  intros ? ?. rewrite power_of_positive by assumption.
  assert (order : 1 <= / v) by (rewrite <- Rinv_1; apply Rinv_le_contravar; lra).
  pose proof (power_ge_tangent _ _ (exp_pos (v * ln u)) order) as tangent.
  rewrite power_of_positive, ln_exp in tangent by apply exp_pos.
  replace (/ v * (v * ln u)) with (ln u) in tangent by (field; lra). rewrite exp_ln in tangent by assumption.
  apply (Rmult_le_compat_l v) in tangent; [|lra]. field_simplify in tangent; lra.
Qed.

Fact PI_gt_3 : 3 < PI.
Proof. pose proof PI2_3_2. lra. Qed.

Fact PI_le_4 : PI <= 4.
Proof. exact PI_4. Qed.

Lemma le_of_ln u v : 0 < u -> 0 < v -> ln u <= ln v -> u <= v.
Proof. intros ? ? below. apply exp_le_exp in below. rewrite !exp_ln in below; assumption. Qed.

Lemma le_of_exp u v : exp u <= exp v -> u <= v.
Proof. intros below. apply ln_le_ln in below; [rewrite !ln_exp in below; exact below | apply exp_pos]. Qed.

Lemma le_of_squares u v : 0 <= v -> u ^ 2 <= v ^ 2 -> u <= v.
Proof. intros. nra. Qed.

Lemma lt_of_squares u v : 0 <= v -> u ^ 2 < v ^ 2 -> u < v.
Proof. intros. nra. Qed.
