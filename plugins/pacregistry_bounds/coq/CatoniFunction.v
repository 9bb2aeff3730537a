(** Catoni's comparator, the function that inverts it, and relaxations of that function.

    A Bernoulli loss of mean p has the Laplace transform 1 - p (1 - exp (- C)) at the temperature C > 0. The
    comparator of x and p is minus its logarithm, minus C x. Catoni's function is the largest p <= 1 at which
    the comparator is at most c. One relaxation bounds the transform by Hoeffding's lemma. The others put a
    tangent above the concave numerator, and some then a Taylor polynomial below exp C in the denominator. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Elementary Calculus.

Definition catoni_comparator (C x p : R) : R := - ln (1 - p * (1 - exp (- C))) - C * x.

Definition catoni_function (C x c : R) : R := Rmin 1 ((1 - exp (- C * x - c)) / (1 - exp (- C))).

Lemma catoni_denominator_range C : 0 < C -> 0 < 1 - exp (- C) < 1.
Proof. intros. pose proof (exp_pos (- C)). pose proof (exp_lt_exp (- C) 0). rewrite exp_0 in *. lra. Qed.

Lemma bernoulli_laplace_positive C p : 0 <= p <= 1 -> 0 < 1 - p * (1 - exp (- C)).
Proof. intros. pose proof (exp_pos (- C)). destruct (Rle_or_lt 1 (exp (- C))); nra. Qed.

(** The convex function exp (- C u) is below its chord on [0, 1]. *)
Lemma exp_le_bernoulli_laplace C u : 0 <= u <= 1 -> exp (- C * u) <= 1 - u * (1 - exp (- C)).
Proof.
  intros range. replace (- C * u) with (u * - C + (1 - u) * 0) by ring.
  apply Rle_trans with (1 := exp_below_chord u _ _ range). rewrite exp_0. lra.
Qed.

Lemma catoni_comparator_at_0 x p : catoni_comparator 0 x p = 0.
Proof.
  unfold catoni_comparator. rewrite Ropp_0, exp_0.
  replace (1 - p * (1 - 1)) with 1 by ring. rewrite ln_1. ring.
Qed.

Lemma le_catoni_function_iff C x c p : 0 < C -> 0 <= p <= 1 ->
  p <= catoni_function C x c <-> catoni_comparator C x p <= c.
Proof.
  intros positive range. pose proof (catoni_denominator_range C positive).
  pose proof (bernoulli_laplace_positive C p range).
  unfold catoni_function. set (q := (1 - exp (- C * x - c)) / (1 - exp (- C))).
  assert (root : exp (- C * x - c) = 1 - q * (1 - exp (- C))) by (unfold q; field; lra).
  unfold catoni_comparator. set (Z := 1 - p * (1 - exp (- C))) in *. split; intros below.
  - enough (- C * x - c <= ln Z) by lra. apply le_of_exp.
    rewrite exp_ln, root by assumption. pose proof (Rmin_r 1 q). unfold Z. nra.
  - assert (above : exp (- C * x - c) <= exp (ln Z)) by (apply exp_le_exp; lra).
    rewrite exp_ln, root in above by assumption. unfold Z in above. apply Rmin_glb; nra.
Qed.

(** The tilted mean q falls at the rate q (1 - q), which is at most 1 / 4. *)
Lemma bernoulli_tilted_mean C p : 0 <= p <= 1 -> 0 <= C ->
  p <= p * exp (- C) / (1 - p * (1 - exp (- C))) + C / 4.
Proof.
  intros range ?. set (q := fun s => p * exp (- s) / (1 - p * (1 - exp (- s)))).
  replace p with (q 0 + 0 / 4) at 1 by (unfold q; rewrite Ropp_0, exp_0; field; lra).
  apply (le_by_derivative (fun s => q s + s / 4) (fun s => (q s - 1 / 2) ^ 2)); [assumption | |].
  - intros s _. pose proof (bernoulli_laplace_positive s p range). unfold q. differentiate; [lra | lra |].
    field. lra.
  - intros s _. apply pow2_ge_0.
Qed.

(** Hoeffding's lemma, for a Bernoulli loss. *)
Lemma hoeffding_lemma C p : 0 <= p <= 1 -> 0 < C -> ln (1 - p * (1 - exp (- C))) <= - C * p + C ^ 2 / 8.
Proof.
  intros range ?. set (gap := fun s => - s * p + s ^ 2 / 8 - ln (1 - p * (1 - exp (- s)))).
  assert (start : gap 0 = 0).
  { unfold gap. rewrite Ropp_0, exp_0. replace (1 - p * (1 - 1)) with 1 by ring. rewrite ln_1. field. }
  enough (gap 0 <= gap C) by (unfold gap in *; lra).
  apply (le_by_derivative gap (fun s => p * exp (- s) / (1 - p * (1 - exp (- s))) + s / 4 - p)); [lra | |].
  - intros s _. pose proof (bernoulli_laplace_positive s p range). unfold gap. differentiate; [lra | lra |].
    field. lra.
  - intros s ?. pose proof (bernoulli_tilted_mean s p range). lra.
Qed.

(** The numerator 1 - exp (- y) is below its tangent of slope m. *)
Lemma catoni_function_le_line C x c m : 0 < C -> 0 < m ->
  catoni_function C x c <= (m * (C * x + c) + 1 - m + m * ln m) / (1 - exp (- C)).
Proof.
  intros positive ?. apply Rle_trans with (1 := Rmin_r _ _), Rmult_le_compat_r.
  - left. apply Rinv_0_lt_compat, catoni_denominator_range, positive.
  - pose proof (exp_ge_tangent_at (ln m) (- C * x - c)) as tangent. rewrite exp_ln in tangent; lra.
Qed.

(** The tangent at 0, with 1 / (1 - exp (- C)) = 1 + 1 / (exp C - 1). *)
Lemma catoni_function_le_by_growth C x c growth : 0 < C -> 0 <= x -> 0 <= c -> 0 < growth <= exp C - 1 ->
  catoni_function C x c <= (C * x + c) * (1 + 1 / growth).
Proof.
  intros positive ? ? ?. apply Rle_trans with ((C * x + c) * (1 + / (exp C - 1))).
  - apply Rle_trans with (1 := catoni_function_le_line C x c 1 positive Rlt_0_1).
    right. rewrite ln_1, exp_Ropp. field. lra.
  - apply Rmult_le_compat_l; [nra|]. pose proof (Rinv_le_contravar growth (exp C - 1)). lra.
Qed.

Fact catoni_function_le_hoeffding C x c : 0 < C -> 0 <= x -> 0 <= c ->
  catoni_function C x c <= x + C / 8 + c / C.
Proof.
  intros positive ? ?. assert (at_most_1 : catoni_function C x c <= 1) by apply Rmin_l.
  set (p := catoni_function C x c) in *. apply Rmult_le_reg_l with (1 := positive).
  replace (C * (x + C / 8 + c / C)) with (C * x + C ^ 2 / 8 + c) by (field; lra).
  destruct (Rle_or_lt 0 p) as [nonnegative | ?]; [|nra].
  pose proof (hoeffding_lemma C p (conj nonnegative at_most_1) positive).
  enough (catoni_comparator C x p <= c) by (unfold catoni_comparator in *; lra).
  apply le_catoni_function_iff; [lra | lra | apply Rle_refl].
Qed.

Fact catoni_function_le_second_order C x c : 0 < C -> 0 <= x -> 0 <= c ->
  catoni_function C x c <= (C * x + c) * (1 + 1 / (C + C ^ 2 / 2)).
Proof.
  intros. apply catoni_function_le_by_growth; try assumption.
  pose proof (exp_ge_partial_sum C 2) as taylor. simpl in taylor. nra.
Qed.

Fact catoni_function_le_chord C x c : 0 < C -> catoni_function C x c <= (C * x + c) / (1 - exp (- C)).
Proof.
  intros positive. pose proof (catoni_function_le_line C x c 1 positive) as line. rewrite ln_1 in line. lra.
Qed.

Fact catoni_function_le_formula C x c : catoni_function C x c <= (1 - exp (- C * x - c)) / (1 - exp (- C)).
Proof. apply Rmin_r. Qed.

Fact catoni_function_le_fifth_order C x c : 0 < C -> 0 <= x -> 0 <= c ->
  catoni_function C x c <= (C * x + c) * (1 + 1 / (C + C ^ 2 / 2 + C ^ 3 / 6 + C ^ 4 / 24 + C ^ 5 / 120)).
Proof.
  intros positive ? ?. apply catoni_function_le_by_growth; try assumption. split.
  - repeat apply Rplus_lt_0_compat; try apply Rdiv_lt_0_compat; try apply pow_lt; lra.
  - pose proof (exp_ge_partial_sum C 5) as taylor. cbn [sum_f_R0] in taylor.
    rewrite !INR_IZR_INZ in taylor. simpl in taylor. lra.
Qed.

Fact catoni_function_le_tangent C x c rate : 0 < C -> 0 < rate ->
  catoni_function C x c <=
    rate * (C * x + c) + 1 / (1 - exp (- C)) - rate + rate * ln (rate * (1 - exp (- C))).
Proof.
  intros positive ?. pose proof (catoni_denominator_range C positive).
  eapply Rle_trans; [apply (catoni_function_le_line C x c (rate * (1 - exp (- C)))); nra|].
  right. field. lra.
Qed.

Fact catoni_function_le_1 C x c : catoni_function C x c <= 1.
Proof. apply Rmin_l. Qed.
