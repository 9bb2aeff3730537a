(** Bounds with no ln n, at the price of a factor 1 / s on the divergence. They are derived.

    Let a statistic H of each predictor have the tail P(H > u) <= exp(-u). For s < 1 the mean of exp(s H) is
    then at most 1 / (1 - s), whatever n is. By the inequality of Donsker and Varadhan, the posterior mean of
    H is at most (d + ln(1 / ((1 - s) delta))) / s. For a loss in [0, 1], H is n times the one-sided kl.
    For a sub-Gaussian loss, it is n max(true risk - empirical risk, 0)^2 / (2 variance). *)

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

(** Chernoff's bound, at the temperature gap / variance. *)
Lemma sub_gaussian_deviation P (n : nat) variance h gap : 1 <= n -> 0 < variance -> 0 <= gap ->
  is_sub_gaussian variance P ->
  with_confidence P n (exp (- (n / (2 * variance) * gap ^ 2)))
    (fun sample => sample_deviation (data P) (loss P h) sample <= gap).
Proof.
  intros size ? [? | <-] tail.
  - set (lam := gap / variance). assert (0 < lam) by (apply Rdiv_lt_0_compat; assumption).
    eapply weakening; [|apply Rle_refl|].
    + apply (markov P n _ (fun sample => exp (n * (lam * sample_deviation (data P) (loss P h) sample))))
        with (limit := exp (n * (lam * gap))); auto using Rlt_le, exp_pos.
      eapply Rle_trans; [apply moment_of_average, tail; auto using data_is_probability|].
      rewrite <- exp_plus. right. f_equal. unfold lam. field. lra.
    + intros sample _ below. apply le_of_exp, Rmult_le_reg_l, Rmult_le_reg_l in below; lra.
  - replace (- _) with 0 by ring.
    rewrite exp_0, <- (iid_mean_const (data P) n 1) by apply data_is_probability.
    apply iid_mean_le; [apply data_is_probability|]. intros sample _.
    edestruct indicator_cases as [[_ ->] | [_ ->]]; lra.
Qed.

Lemma sub_gaussian_tail P (n : nat) variance h : 1 <= n -> 0 < variance -> is_sub_gaussian variance P ->
  has_exponential_tail P n
    (fun sample => n / (2 * variance) * Rmax (sample_deviation (data P) (loss P h) sample) 0 ^ 2).
Proof.
  intros size positive tail. set (c := n / (2 * variance)). assert (0 < c) by (apply Rdiv_lt_0_compat; lra).
  split.
  - exists (c * mean (data P) (loss P h) ^ 2). intros sample. apply Rmult_le_compat_l; [lra|].
    pose proof (average_nonnegative sample _ (loss_is_nonnegative P h)).
    unfold sample_deviation. apply Rmax_case_strong; nra.
  - intros u ?. pose proof (sqrt_pos (u / c)) as nonnegative.
    replace u with (c * sqrt (u / c) ^ 2) by (rewrite pow2_sqrt by (apply Rle_mult_inv_pos; lra); field; lra).
    apply (weakening (sub_gaussian_deviation P n variance h _ size positive nonnegative tail) (Rle_refl _)).
    intros sample _ ?. apply Rmult_le_compat_l; [lra|]. apply Rmax_case_strong; nra.
Qed.

(** Jensen's inequality, by the tangent at the mean of f. *)
Lemma posterior_mean_le_root {P} (rho : posterior P) f c :
  posterior_mean rho (fun h => Rmax (f h) 0 ^ 2) <= c -> posterior_mean rho f <= sqrt c.
Proof.
  intros small. set (m := posterior_mean rho f). destruct (Rle_or_lt m 0); [pose proof (sqrt_pos c); lra|].
  apply le_sqrt_of_square, Rle_trans with (2 := small).
  apply Rle_trans with (posterior_mean rho (fun h => 2 * m * f h + - m ^ 2)).
  - rewrite posterior_mean_plus, posterior_mean_scale, posterior_mean_const. fold m. lra.
  - apply posterior_mean_le. intros h. pose proof (pow2_ge_0 (f h - m)). apply Rmax_case_strong; nra.
Qed.

Theorem tempered_sub_gaussian (n : nat) (delta s variance : R) :
  1 <= n -> 0 < delta <= 1 -> 0 < s < 1 -> 0 < variance ->
  valid (is_sub_gaussian variance) n delta
    (holds_above (fun t => t * ln t)
      (fun x d => x + sqrt (2 * variance * (d + ln (1 / ((1 - s) * delta))) / (s * n)))).
Proof.
  intros size [confidence _] range positive P tail.
  apply (weakening (tempered_confidence P n delta s _ _ confidence range
    (fun h => sub_gaussian_tail P n variance h size positive tail)) (Rle_refl _)).
  intros sample _ event rho u divergence. set (width := sqrt _).
  enough (true_risk rho - empirical_risk rho sample <= width) by lra.
  rewrite <- posterior_mean_of_deviation. apply posterior_mean_le_root.
  apply Rmult_le_reg_l with (n / (2 * variance)); [apply Rdiv_lt_0_compat; lra|].
  apply Rle_trans with (1 := event rho u divergence). right. field. lra.
Qed.
