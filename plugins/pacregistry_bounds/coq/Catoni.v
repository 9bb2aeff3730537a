(** Catoni 2007, Thm 1.2.6.

    Catoni's comparator is jointly convex, and its exponential moment is at most 1 by [catoni_moment]. So the
    comparator theorem bounds it, and solving that bound for the true risk gives Catoni's function. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Elementary Risks Confidence Divergence CatoniFunction Chernoff Jensen.
From PacBayes Require Import Comparator.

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

Theorem catoni_2007 (n : nat) (delta C : R) : 1 <= n -> 0 < delta -> 0 < C ->
  valid (loss_at_most 1) n delta
    (holds_above (fun t => t * ln t) (fun x d => catoni_function C x ((d + ln (1 / delta)) / n))).
Proof.
  intros ? ? ? P bounded. eapply weakening; [|apply Rle_refl|].
  - apply (comparator_bound_of_moment P (catoni_comparator C) n delta 1);
      auto using catoni_comparator_is_convex, Rlt_0_1.
    intros h. apply catoni_moment; auto using data_is_probability, unit_loss_range.
  - intros sample _ compared rho u divergence.
    apply le_catoni_function_iff; auto using true_risk_nonnegative, true_risk_at_most.
Qed.
