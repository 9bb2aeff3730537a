(** Identities that take logarithms, roots and exponentials apart, and that choose a branch.

    An exported proof uses them to bring two spellings of a formula to one normal form. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions.

Lemma ln_one : ln 1 = 0.
Proof. exact ln_1. Qed.

Lemma ln_product u v : 0 < u -> 0 < v -> ln (u * v) = ln u + ln v.
Proof. apply ln_mult. Qed.

Lemma ln_quotient u v : 0 < u -> 0 < v -> ln (u / v) = ln u - ln v.
Proof. intros. unfold Rdiv. rewrite ln_mult, ln_Rinv; auto using Rinv_0_lt_compat. Qed.

Lemma ln_of_sqrt u : 0 < u -> ln (sqrt u) = ln u / 2.
Proof. intros. rewrite <- (sqrt_sqrt u) at 2 by lra. rewrite ln_mult by (apply sqrt_lt_R0; lra). field. Qed.

Lemma ln_of_exp u : ln (exp u) = u.
Proof. apply ln_exp. Qed.

Lemma sqrt_zero : sqrt 0 = 0.
Proof. exact sqrt_0. Qed.

Lemma sqrt_one : sqrt 1 = 1.
Proof. exact sqrt_1. Qed.

Lemma sqrt_product u v : 0 <= u -> 0 <= v -> sqrt (u * v) = sqrt u * sqrt v.
Proof. apply sqrt_mult. Qed.

Lemma sqrt_quotient u v : 0 <= u -> 0 < v -> sqrt (u / v) = sqrt u / sqrt v.
Proof. apply sqrt_div. Qed.

Lemma sqrt_of_square u : sqrt (u ^ 2) = Rabs u.
Proof. rewrite <- sqrt_Rsqr_abs, Rsqr_pow2. reflexivity. Qed.

Lemma sqrt_squared u : 0 <= u -> sqrt u ^ 2 = u.
Proof. apply pow2_sqrt. Qed.

Lemma sqrt_of_exp u : sqrt (exp u) = exp (u / 2).
Proof.
  apply sqrt_lem_1; [left; apply exp_pos .. |]. rewrite <- exp_plus. f_equal. field.
Qed.

Lemma exp_zero : exp 0 = 1.
Proof. exact exp_0. Qed.

Lemma exp_sum u v : exp (u + v) = exp u * exp v.
Proof. apply exp_plus. Qed.

Lemma exp_opposite u : exp (- u) = 1 / exp u.
Proof. rewrite exp_Ropp. lra. Qed.

Lemma exp_of_ln u : 0 < u -> exp (ln u) = u.
Proof. apply exp_ln. Qed.

Lemma exp_of_half_ln u : 0 < u -> exp (ln u / 2) = sqrt u.
Proof. intros. rewrite <- sqrt_of_exp, exp_ln by assumption. reflexivity. Qed.

Fact sinh_ge_argument u : 0 <= u -> u <= sinh u.
Proof.
  intros [positive | <-]; [|rewrite sinh_0; lra].
  destruct (MVT_cor2 sinh cosh 0 u positive (fun v _ => derivable_pt_lim_sinh v)) as [v [mean _]].
  assert (1 <= cosh v) by (unfold cosh; pose proof (exp_ineq1_le v); pose proof (exp_ineq1_le (- v)); lra).
  rewrite sinh_0 in mean. nra.
Qed.

Fact sinh_le_sinh u v : u <= v -> sinh u <= sinh v.
Proof. intros [less | ->]; [left; apply sinh_lt, less | lra]. Qed.

Lemma sinh_zero : sinh 0 = 0.
Proof. apply sinh_0. Qed.

Lemma sinh_opposite u : sinh (- u) = - sinh u.
Proof. unfold sinh. rewrite Ropp_involutive. lra. Qed.

Lemma cosh_formula u : cosh u = (exp u + exp (- u)) / 2.
Proof. reflexivity. Qed.

Lemma tanh_formula u : tanh u = (exp u - exp (- u)) / (exp u + exp (- u)).
Proof. unfold tanh, sinh, cosh. pose proof (exp_pos u). pose proof (exp_pos (- u)). field. lra. Qed.

Lemma power_of_positive u v : 0 < u -> power u v = exp (v * ln u).
Proof. intros. unfold power. destruct (Rlt_dec 0 u); [reflexivity | contradiction]. Qed.

Lemma power_of_zero u v : u <= 0 -> 0 < v -> power u v = 0.
Proof. intros. unfold power. destruct (Rlt_dec 0 u), (Req_EM_T v 0); lra. Qed.

Lemma abs_of_nonnegative u : 0 <= u -> Rabs u = u.
Proof. apply Rabs_pos_eq. Qed.

Lemma abs_of_nonpositive u : u <= 0 -> Rabs u = - u.
Proof. apply Rabs_left1. Qed.

Lemma min_is_first u v : u <= v -> Rmin u v = u.
Proof. apply Rmin_left. Qed.

Lemma min_is_second u v : v <= u -> Rmin u v = v.
Proof. apply Rmin_right. Qed.

Lemma max_is_first u v : v <= u -> Rmax u v = u.
Proof. apply Rmax_left. Qed.

Lemma max_is_second u v : u <= v -> Rmax u v = v.
Proof. apply Rmax_right. Qed.

Definition if_lt (a b u v : R) : R := if Rlt_dec a b then u else v.

Lemma if_lt_true a b u v : a < b -> if_lt a b u v = u.
Proof. intros. unfold if_lt. destruct (Rlt_dec a b); lra. Qed.

Lemma if_lt_false a b u v : b <= a -> if_lt a b u v = v.
Proof. intros. unfold if_lt. destruct (Rlt_dec a b); lra. Qed.

Definition if_le (a b u v : R) : R := if Rle_dec a b then u else v.

Lemma if_le_true a b u v : a <= b -> if_le a b u v = u.
Proof. intros. unfold if_le. destruct (Rle_dec a b); lra. Qed.

Lemma if_le_false a b u v : b < a -> if_le a b u v = v.
Proof. intros. unfold if_le. destruct (Rle_dec a b); lra. Qed.
