(** Bounds for an unbounded loss whose lower tail is sub-Gaussian or sub-gamma.

    Let every predictor's cumulant at the temperature lam be at most psi. By independence, the mean of
    exp(n lam (true risk - empirical risk)) is at most exp(n psi). Markov's inequality under the prior and
    the inequality of Donsker and Varadhan then give x + (d + ln(1/delta)) / (n lam) + psi / lam. This is
    Alquier, Ridgway and Chopin 2016, Thm 4.1. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Identities Risks Confidence Divergence ChangeOfMeasure.
From PacBayes Require Import Chernoff LossConditions.

Lemma bound_from_cumulant P (n : nat) delta lam psi : 1 <= n -> 0 < delta -> 0 < lam ->
  (forall h, cumulant P h lam <= psi) ->
  with_confidence P n delta
    (holds_above (fun t => t * ln t) (fun x d => x + (d + ln (1 / delta)) / (n * lam) + psi / lam) P).
Proof.
  intros ? positive ? cumulants. eapply weakening; [|apply Rle_refl|].
  - apply (donsker_varadhan_confidence P n delta
      (fun sample h => n * (lam * sample_deviation (data P) (loss P h) sample)) (exp (n * psi)));
      [exact positive | apply exp_pos|].
    intros h. apply moment_of_average; [apply data_is_probability | assumption | apply cumulants].
  - intros sample _ event rho d divergence. specialize (event rho d divergence).
    rewrite !posterior_mean_scale, posterior_mean_of_deviation in event.
    rewrite ln_quotient, ln_exp in event by auto using exp_pos. rewrite ln_quotient, ln_1 by lra.
    apply Rmult_le_reg_l with (n * lam); [nra|]. field_simplify; lra.
Qed.

Theorem sub_gaussian (n : nat) (delta lam variance : R) : 1 <= n -> 0 < delta -> 0 < lam ->
  valid (is_sub_gaussian variance) n delta
    (holds_above (fun t => t * ln t) (fun x d => x + (d + ln (1 / delta)) / (n * lam) + lam * variance / 2)).
Proof.
  intros ? ? ? P tail. replace (lam * variance / 2) with (lam ^ 2 * variance / 2 / lam) by (field; lra).
  apply bound_from_cumulant; auto.
Qed.

(** Derived. The loss is never negative, so its second moment serves as the variance. *)
Theorem second_moment (n : nat) (delta lam m2 : R) : 1 <= n -> 0 < delta -> 0 < lam ->
  valid (second_moment_at_most m2) n delta
    (holds_above (fun t => t * ln t) (fun x d => x + (d + ln (1 / delta)) / (n * lam) + lam * m2 / 2)).
Proof. intros ? ? ? P moment. apply sub_gaussian, second_moment_implies_sub_gaussian; assumption. Qed.

(** Derived, at lam = u / scale. Germain, Bach, Lacoste and Lacoste-Julien 2016 give lam = 1. *)
Theorem sub_gamma (n : nat) (delta u variance scale : R) : 1 <= n -> 0 < delta -> 0 < u < 1 -> 0 < scale ->
  valid (is_sub_gamma variance scale) n delta
    (holds_above (fun t => t * ln t)
      (fun x d => x + (d + ln (1 / delta)) * scale / (n * u) + u * variance / (2 * scale * (1 - u)))).
Proof.
  intros size positive ? scale_positive P tail.
  assert (range : 0 < u / scale < 1 / scale) by (apply Rinv_0_lt_compat in scale_positive; nra).
  apply (weakening (bound_from_cumulant P n delta _ _ size positive (proj1 range) (fun h => tail h _ range)));
    [lra|].
  intros sample _ bounded rho d divergence. apply Rle_trans with (1 := bounded rho d divergence).
  right. field. lra.
Qed.
