(** The chi-square bound and its extension to D(t) = t^alpha, from the variance.

    If the loss has a variance of at most v, the gap between a predictor's true and empirical risks has a
    second moment of at most v / n. By Jensen's inequality that bounds its s-th moment for s <= 2, which is
    what Hoelder's change of measure needs for alpha >= 2. A loss in [0, 1] has v = 1/4. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Identities Elementary Powers Expectation Risks Confidence.
From PacBayes Require Import Divergence ChangeOfMeasure LossConditions.

(** The variances of independent terms add up. The shift c carries the induction. *)
Lemma second_moment_of_sum {A} (mu : law A) f (n : nat) : is_probability mu -> forall c,
  iid_mean mu n (fun sample => (c + sample_sum sample f) ^ 2) =
  (c + n * mean mu f) ^ 2 + n * (mean mu (fun a => f a ^ 2) - mean mu f ^ 2).
Proof.
  intros is_law. induction n as [|n IH]; intros c; [simpl; ring|]. rewrite S_INR. cbn [iid_mean].
  set (shift := c + n * mean mu f). set (spread := n * (mean mu (fun a => f a ^ 2) - mean mu f ^ 2)) in IH.
  rewrite (mean_ext _ _ (fun a => f a ^ 2 + (2 * shift * f a + (shift ^ 2 + spread)))).
  - rewrite mean_plus, mean_affine by exact is_law. unfold shift, spread. ring.
  - intros a. transitivity ((c + f a + n * mean mu f) ^ 2 + spread); [|unfold shift; ring].
    rewrite <- IH. apply iid_mean_ext. intros. simpl. ring.
Qed.

Lemma second_moment_of_gap P (n : nat) v h : 1 <= n -> variance_at_most v P ->
  iid_mean (data P) n (fun sample => sample_deviation (data P) (loss P h) sample ^ 2) <= v / n.
Proof.
  intros ? variance. specialize (variance h). set (f := loss P h) in *.
  rewrite (iid_mean_ext _ _ _ (fun sample => / n ^ 2 * (- n * mean (data P) f + sample_sum sample f) ^ 2))
    by (intros sample size; unfold sample_deviation; rewrite average_as_sum, size; field; lra).
  rewrite iid_mean_scale, second_moment_of_sum, <- variance_by_moments by apply data_is_probability.
  eapply Rle_trans; [|apply Rmult_le_compat_r with (2 := variance); left; apply Rinv_0_lt_compat; lra].
  right. field. lra.
Qed.

(** Jensen's inequality, by the tangent at sigma^2. A negative value has the power 0. *)
Lemma moment_below_second {A} (mu : law A) n f sigma s : is_probability mu -> 0 < sigma -> 0 < s <= 2 ->
  iid_mean mu n (fun sample => f sample ^ 2) <= sigma ^ 2 ->
  iid_mean mu n (fun sample => power (f sample) s) <= power sigma s.
Proof.
  intros is_law ? ? second. pose proof (power_is_nonnegative sigma s). set (a := s / 2 / sigma ^ 2).
  assert (0 < a) by (apply Rdiv_lt_0_compat; nra).
  apply Rle_trans with (iid_mean mu n (fun sample => power sigma s * (a * f sample ^ 2 + (1 - s / 2)))).
  - apply iid_mean_le; [exact is_law|]. intros sample _. destruct (Rle_lt_dec (f sample) 0).
    + rewrite power_of_zero by lra. apply Rmult_le_pos; nra.
    + replace s with (2 * (s / 2)) at 1 2 by field. rewrite <- !power_of_power, !power_two by assumption.
      eapply Rle_trans; [apply (power_le_tangent_at (sigma ^ 2)); nra | right; unfold a; field; lra].
  - rewrite iid_mean_scale, iid_mean_plus, iid_mean_scale, iid_mean_const by exact is_law.
    replace (power sigma s) with (power sigma s * (a * sigma ^ 2 + (1 - s / 2))) at 2
      by (unfold a; field; lra).
    apply Rmult_le_compat_l, Rplus_le_compat_r, Rmult_le_compat_l; lra.
Qed.

Lemma bound_from_variance P (n : nat) delta alpha v : 1 <= n -> 0 < delta -> 2 <= alpha -> 0 < v ->
  variance_at_most v P ->
  with_confidence P n delta
    (holds_above (fun t => power t alpha)
      (fun x d => x + power d (1 / alpha) * power delta (- (alpha - 1) / alpha) * sqrt (v / n)) P).
Proof.
  intros size ? ? ? variance. set (s := alpha / (alpha - 1)). set (sigma := sqrt (v / n)).
  assert (0 < v / n) by (apply Rdiv_lt_0_compat; lra). assert (0 < sigma) by (apply sqrt_positive; lra).
  assert (0 < s <= 2) by (assert ((alpha - 1) * s = alpha) by (unfold s; field; lra); nra).
  eapply weakening; [|apply Rle_refl|].
  - apply (hoelder_confidence P n delta alpha
      (fun sample h => sample_deviation (data P) (loss P h) sample) (power sigma s));
      [lra | lra | apply power_is_positive; assumption |].
    intros h. apply moment_below_second; auto using data_is_probability.
    unfold sigma. rewrite pow2_sqrt by lra. apply second_moment_of_gap; assumption.
  - intros sample _ event rho u divergence. specialize (event rho u divergence).
    rewrite posterior_mean_of_deviation in event.
    rewrite power_of_quotient, power_undone in event by (auto using power_is_positive; unfold s; field; lra).
    rewrite Ropp_div, power_opposite by assumption. lra.
Qed.

(** Alquier and Guedj 2018, with variance 1/4. *)
Theorem alquier_guedj (n : nat) (delta alpha : R) : 1 <= n -> 0 < delta -> 2 <= alpha ->
  valid (loss_at_most 1) n delta
    (holds_above (fun t => power t alpha)
      (fun x d => x + power d (1 / alpha) * power delta (- (alpha - 1) / alpha) / (2 * sqrt n))).
Proof.
  intros size ? ? P bounded. eapply weakening; [|apply Rle_refl|].
  - apply (bound_from_variance P n delta alpha (1 / 4)), unit_loss_variance_at_most; assumption || lra.
  - intros sample _ event rho u divergence. apply Rle_trans with (1 := event rho u divergence).
    replace (1 / 4) with (/ 2 * / 2) by field. rewrite sqrt_div, sqrt_square by lra.
    unfold Rdiv. rewrite Rinv_mult. lra.
Qed.

(** Alquier and Guedj 2018, at alpha = 2. The loss may be unbounded. *)
Theorem finite_variance (n : nat) (delta v : R) : 1 <= n -> 0 < delta -> 0 < v ->
  valid (variance_at_most v) n delta
    (holds_above (fun t => t ^ 2) (fun x d => x + sqrt (v * d / (n * delta)))).
Proof.
  intros size confidence positive P variance.
  apply (weakening (bound_from_variance P n delta 2 v size confidence (Rle_refl 2) positive variance));
    [lra|].
  intros sample _ event rho u squares.
  assert (divergence : divergence_at_most rho (fun t => power t 2) u).
  { replace u with (1 * u + 0) by ring. apply (divergence_by_line _ 1 0 0 squares); [lra|].
    intros. rewrite power_two; lra. }
  assert (1 <= u) by (apply power_divergence_at_least_1 in divergence; lra).
  apply Rle_trans with (1 := event rho u divergence), Rplus_le_compat_l.
  replace (- (2 - 1) / 2) with (- (1 / 2)) by field. rewrite power_opposite, !power_half by lra.
  rewrite !sqrt_div, !sqrt_mult by nra. right. field. split; apply Rgt_not_eq, sqrt_positive; lra.
Qed.

(** Begin, Germain, Laviolette and Roy 2016, Cor. 10. It is the case v = 1/4. *)
Theorem chi_square (n : nat) (delta : R) : 1 <= n -> 0 < delta ->
  valid (loss_at_most 1) n delta (holds_above (fun t => t ^ 2) (fun x d => x + sqrt (d / (4 * n * delta)))).
Proof.
  intros size ? P bounded. eapply weakening; [|apply Rle_refl|].
  - apply (finite_variance n delta (1 / 4)), unit_loss_variance_at_most; assumption || lra.
  - intros sample _ event rho u divergence. apply Rle_trans with (1 := event rho u divergence).
    right. do 2 f_equal. field. lra.
Qed.
