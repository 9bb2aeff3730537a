(** Real powers: their algebra, their tangents, and Young's inequality. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Identities Elementary.

Lemma power_is_positive u v : 0 < u -> 0 < power u v.
Proof. intros. rewrite power_of_positive by assumption. apply exp_pos. Qed.

Lemma power_is_nonnegative u v : 0 <= power u v.
Proof. unfold power. pose proof (exp_pos (v * ln u)). destruct (Rlt_dec 0 u), (Req_EM_T v 0); lra. Qed.

Lemma power_of_quotient u v w : 0 < u -> 0 < v -> power (u / v) w = power u w / power v w.
Proof.
  intros. rewrite !power_of_positive, ln_quotient by auto using Rdiv_lt_0_compat.
  unfold Rdiv. rewrite <- exp_Ropp, <- exp_plus. f_equal. ring.
Qed.

Lemma power_of_power u v w : 0 < u -> power (power u v) w = power u (v * w).
Proof.
  intros. rewrite power_of_positive by auto using power_is_positive.
  rewrite !power_of_positive, ln_exp by assumption. f_equal. ring.
Qed.

Lemma power_undone u v w : 0 < u -> v * w = 1 -> power (power u v) w = u.
Proof.
  intros ? inverse. rewrite power_of_power, inverse, power_of_positive, Rmult_1_l, exp_ln by assumption.
  reflexivity.
Qed.

Lemma power_is_monotone u u' v : 0 < v -> u <= u' -> power u v <= power u' v.
Proof.
  intros. destruct (Rle_lt_dec u 0).
  - rewrite power_of_zero by assumption. apply power_is_nonnegative.
  - rewrite !power_of_positive by lra. apply exp_le_exp, Rmult_le_compat_l, ln_le_ln; lra.
Qed.

Lemma power_vanishes_at_zero s a eps : 0 < s -> 0 < a -> 0 < eps -> exists u, 0 < u < a /\ power u s <= eps.
Proof.
  intros. set (u := Rmin (a / 2) (exp (ln eps / s))).
  assert (positive : 0 < u) by (apply Rmin_pos; [lra | apply exp_pos]).
  assert (u <= a / 2) by apply Rmin_l. exists u. split; [lra|].
  rewrite power_of_positive, <- (exp_ln eps) by assumption. apply exp_le_exp.
  replace (ln eps) with (s * ln (exp (ln eps / s))) by (rewrite ln_exp; field; lra).
  apply Rmult_le_compat_l, ln_le_ln, Rmin_r; lra.
Qed.

Lemma power_opposite u v : 0 < u -> power u (- v) = / power u v.
Proof. intros. rewrite !power_of_positive, <- exp_Ropp by assumption. f_equal. ring. Qed.

Lemma power_two u : 0 < u -> power u 2 = u ^ 2.
Proof. intros. rewrite power_of_positive, double, exp_plus, exp_ln by assumption. ring. Qed.

Lemma power_half u : 0 < u -> power u (1 / 2) = sqrt u.
Proof. intros. rewrite power_of_positive, <- exp_of_half_ln by assumption. f_equal. field. Qed.

Lemma power_peel u v : 0 < u -> power u v = u * power u (v - 1).
Proof.
  intros. rewrite !power_of_positive by assumption. rewrite <- (exp_ln u) at 2 by assumption.
  rewrite <- exp_plus. f_equal. ring.
Qed.

(** A concave power is below its tangent at any point y. *)
Lemma power_le_tangent_at y u v : 0 < y -> 0 < u -> 0 < v <= 1 ->
  power u v <= power y v * (1 + v * (u / y - 1)).
Proof.
  intros ? ? exponent. pose proof (power_is_positive y v).
  replace (power u v) with (power y v * power (u / y) v) by (rewrite power_of_quotient by lra; field; lra).
  apply Rmult_le_compat_l; [lra|]. apply power_le_tangent; auto using Rdiv_lt_0_compat.
Qed.

(** Young's inequality, from the tangent to exp at ln (u v). *)
Lemma young_inequality alpha u v : 1 < alpha -> 0 < u -> 0 < v ->
  alpha * (u * v) <= power u alpha + (alpha - 1) * power v (alpha / (alpha - 1)).
Proof.
  intros. rewrite !power_of_positive by assumption. eapply Rle_trans; cycle 1.
  - apply Rplus_le_compat, Rmult_le_compat_l; [|lra|]; apply (exp_ge_tangent_at (ln u + ln v)).
  - right. rewrite exp_plus, !exp_ln by assumption. field. lra.
Qed.
