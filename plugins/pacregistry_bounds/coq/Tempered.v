(** Bounds with no ln n, at the price of a factor 1 / s on the divergence. They are derived.

    Let a statistic H of each predictor have the tail P(H > u) <= exp(-u). For s < 1 the mean of exp(s H) is
    then at most 1 / (1 - s), whatever n is. By the inequality of Donsker and Varadhan, the posterior mean of
    H is at most (d + ln(1 / ((1 - s) delta))) / s. For a loss in [0, 1], H is n times the one-sided kl. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Elementary Expectation Risks Confidence Divergence.
From PacBayes Require Import ChangeOfMeasure Chernoff ExponentialTail Renyi.

Lemma tempered_confidence P (n : nat) delta s c f : 0 < delta -> 0 < s < 1 ->
  (forall h, has_exponential_tail P n (fun sample => c * f sample h)) ->
  with_confidence P n delta (fun sample => forall (rho : posterior P) u,
    divergence_at_most rho (fun t => t * ln t) u ->
    c * posterior_mean rho (f sample) <= (u + ln (1 / ((1 - s) * delta))) / s).
Proof.
  intros ? ? tails. eapply weakening; [|apply Rle_refl|].
  - apply (donsker_varadhan_confidence P n delta (fun sample h => s * (c * f sample h)) (1 / (1 - s)));
      [lra | apply Rdiv_lt_0_compat; lra|].
    intros h. apply exp_moment_of_exponential_tail; auto.
  - intros sample _ event rho u divergence. specialize (event rho u divergence).
    rewrite !posterior_mean_scale in event.
    replace (1 / ((1 - s) * delta)) with (1 / (1 - s) / delta) by (field; lra).
    apply Rmult_le_reg_l with s; [lra|]. apply Rle_trans with (1 := event). right. field. lra.
Qed.

Theorem tempered_kl (n : nat) (delta s : R) : 1 <= n -> 0 < delta <= 1 -> 0 < s < 1 ->
  valid (loss_at_most 1) n delta
    (holds_above (fun t => t * ln t) (fun x d => klinv x ((d + ln (1 / ((1 - s) * delta))) / (s * n)))).
Proof.
  intros size [confidence _] range P bounded. eapply weakening; [|apply Rle_refl|].
  - eapply (bound_from_mean_kl P n delta _ _ bounded size), (tempered_confidence P n delta s); try assumption.
    intros h. apply one_sided_kl_tail; auto using unit_loss_range.
  - intros sample _ event rho u divergence. apply Rle_trans with (1 := event rho u divergence).
    right. f_equal. field. lra.
Qed.
