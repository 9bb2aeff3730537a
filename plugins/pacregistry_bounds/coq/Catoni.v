(** Catoni 2007, Thm 1.2.6.

    The comparator is - ln (1 - p (1 - exp (- C))) - C x, which is jointly convex. Its logarithm cancels the
    Laplace transform of a Bernoulli loss, so its exponential moment is at most 1. Solving the comparator's
    bound for p gives Catoni's function. *)

From Coq Require Import Reals List Lra.
From PacBayes Require Import Validity Expectation Confidence Risks Elementary Divergence.
From PacBayes Require Import CatoniFunction Chernoff Jensen Comparator.

Definition catoni_comparator (C x p : R) : R := - ln (1 - p * (1 - exp (- C))) - C * x.

(** The concavity of ln is the convexity of exp. *)
Lemma catoni_comparator_is_convex C : jointly_convex (catoni_comparator C).
Proof.
  intros t x p x' p' t_range _ ? _ ?. unfold catoni_comparator.
  set (u := 1 - p * (1 - exp (- C))). set (v := 1 - p' * (1 - exp (- C))).
  replace (1 - (t * p + (1 - t) * p') * (1 - exp (- C))) with (t * u + (1 - t) * v) by (unfold u, v; ring).
  pose proof (exp_below_chord t (ln u) (ln v) t_range) as chord.
  rewrite !exp_ln in chord by (apply bernoulli_laplace_positive; assumption).
  apply ln_le_ln in chord; [|apply exp_pos]. rewrite ln_exp in chord. lra.
Qed.

Lemma le_catoni_function_of_comparator C x p c : 0 < C -> 0 <= p <= 1 ->
  catoni_comparator C x p <= c -> p <= catoni_function C x c.
Proof. unfold catoni_comparator. intros. apply le_catoni_function_iff; lra. Qed.

Lemma catoni_comparator_as_average {A} C (sample : list A) f p : 0 < length sample ->
  catoni_comparator C (average sample f) p = average sample (fun a => catoni_comparator C (f a) p).
Proof.
  intros ?. unfold average.
  replace (fold_right (fun a total => catoni_comparator C (f a) p + total) 0 sample)
    with (length sample * catoni_comparator C 0 p - C * fold_right (fun a total => f a + total) 0 sample).
  - unfold catoni_comparator. field. lra.
  - clear. induction sample as [|a sample IH]; [simpl; ring|].
    cbn [fold_right length]. rewrite <- IH, S_INR. unfold catoni_comparator. ring.
Qed.

Lemma catoni_moment_of_one_example {A} (mu : law A) f C : is_probability mu -> (forall a, 0 <= f a <= 1) ->
  0 <= mean mu f <= 1 -> mean mu (fun a => exp (catoni_comparator C (f a) (mean mu f))) <= 1.
Proof.
  intros is_law range mean_range. apply (bernoulli_laplace_positive C) in mean_range.
  apply Rmult_le_reg_l with (1 := mean_range). rewrite Rmult_1_r, <- mean_scale.
  apply Rle_trans with (2 := mean_exp_le_bernoulli mu f C is_law range).
  right. apply mean_ext. intros a. rewrite <- (exp_ln _ mean_range), <- exp_plus.
  f_equal. unfold catoni_comparator. ring.
Qed.

Lemma catoni_moment P (n : nat) C h : loss_at_most 1 P -> 1 <= n ->
  iid_mean (data P) n
    (fun sample => exp (n * catoni_comparator C (average sample (loss P h)) (mean (data P) (loss P h)))) <= 1.
Proof.
  intros bounded ?. erewrite iid_mean_ext.
  2: { intros sample size. rewrite catoni_comparator_as_average by (rewrite size; lra). reflexivity. }
  rewrite iid_mean_exp_average, <- (pow1 n) by assumption. apply pow_incr. split.
  - apply mean_at_least; [apply data_is_probability | intros; left; apply exp_pos].
  - apply catoni_moment_of_one_example; auto using data_is_probability, unit_loss_range, unit_loss_mean_range.
Qed.

Theorem catoni_2007 (n : nat) (delta C : R) : 1 <= n -> 0 < delta -> 0 < C ->
  valid (loss_at_most 1) n delta
    (holds_above (fun t => t * ln t) (fun x d => catoni_function C x ((d + ln (1 / delta)) / n))).
Proof.
  intros ? ? ? P bounded. eapply weakening; [|apply Rle_refl|].
  - apply (comparator_bound_of_moment P (catoni_comparator C) n delta 1);
      auto using catoni_comparator_is_convex, catoni_moment, Rlt_0_1.
  - intros sample _ compared rho u divergence.
    apply le_catoni_function_of_comparator; auto using true_risk_nonnegative, true_risk_at_most.
Qed.
