(** Bounds for an unbounded loss whose lower tail is sub-Gaussian or sub-gamma.

    Let every predictor's cumulant at the temperature lam be at most psi. By independence, the mean of
    exp(n lam (true risk - empirical risk)) is at most exp(n psi). Markov's inequality under the prior and
    the inequality of Donsker and Varadhan then give x + (d + ln(1/delta)) / (n lam) + psi / lam. This is
    Alquier, Ridgway and Chopin 2016, Thm 4.1. By Hoeffding's lemma, a loss in [0, 1] meets both conditions
    on the tail with variance 1/4. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Identities Risks Confidence Divergence ChangeOfMeasure.
From PacBayes Require Import Chernoff.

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

Lemma unit_loss_is_sub_gaussian (variance : R) : 1 / 4 <= variance ->
  forall P, loss_at_most 1 P -> is_sub_gaussian variance P.
Proof.
  intros ? P bounded h s positive. apply Rle_trans with (s ^ 2 / 8); [|nra].
  apply hoeffding_cumulant; auto using data_is_probability, unit_loss_range.
Qed.

Lemma unit_loss_is_sub_gamma (variance scale : R) : 1 / 4 <= variance -> 0 < scale ->
  forall P, loss_at_most 1 P -> is_sub_gamma variance scale P.
Proof.
  intros large ? P bounded h s [positive small].
  apply Rle_trans with (1 := unit_loss_is_sub_gaussian variance large P bounded h s positive).
  assert (scale * s < 1) by (replace 1 with (scale * (1 / scale)) by (field; lra); nra).
  apply Rmult_le_compat_l; [nra|]. apply Rinv_le_contravar; nra.
Qed.
