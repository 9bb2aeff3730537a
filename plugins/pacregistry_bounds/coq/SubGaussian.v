(** Bounds for an unbounded loss whose lower tail is sub-Gaussian or sub-gamma.

    Let every predictor's cumulant at the temperature lam be at most psi. By independence, the mean of
    exp(n lam (true risk - empirical risk)) is at most exp(n psi). Markov's inequality under the prior and
    the inequality of Donsker and Varadhan then give x + (d + ln(1/delta)) / (n lam) + psi / lam. This is
    Alquier, Ridgway and Chopin 2016, Thm 4.1. By Hoeffding's lemma, a loss in [0, 1] meets both conditions
    on the tail with variance 1/4. *)

From Coq Require Import Reals List Lra.
From PacBayes Require Import Validity Definitions Expectation Confidence Identities Elementary.
From PacBayes Require Import Divergence CatoniFunction Chernoff.

(** For a predictor's loss f, this is its true risk minus its empirical risk. *)
Definition sample_deviation {A} (mu : law A) (f : A -> R) (sample : list A) : R :=
  mean mu f - average sample f.

Lemma posterior_mean_of_deviation {P} (rho : posterior P) sample c :
  posterior_mean rho (fun h => c * sample_deviation (data P) (loss P h) sample)
  = c * (true_risk rho - empirical_risk rho sample).
Proof.
  unfold true_risk, empirical_risk, posterior_mean, sample_deviation.
  induction (prior P) as [|[w h] rest IH]; simpl; [|rewrite IH]; ring.
Qed.

Lemma sample_deviation_as_sum {A} (mu : law A) f sample : 1 <= length sample ->
  length sample * sample_deviation mu f sample = fold_right (fun a total => mean mu f - f a + total) 0 sample.
Proof.
  intros nonempty. unfold sample_deviation, average.
  transitivity (length sample * mean mu f - fold_right (fun a total => f a + total) 0 sample); [field; lra|].
  clear nonempty. induction sample as [|a sample IH]; [simpl; ring|].
  cbn [length fold_right]. rewrite <- IH, S_INR. ring.
Qed.

(** Cumulants add up over independent draws. *)
Lemma sample_deviation_moment {A} (mu : law A) (n : nat) f lam psi : is_probability mu -> 1 <= n ->
  mean mu (fun a => exp (lam * (mean mu f - f a))) <= exp psi ->
  iid_mean mu n (fun sample => exp (n * lam * sample_deviation mu f sample)) <= exp (n * psi).
Proof.
  intros is_law ? moment.
  rewrite (iid_mean_ext _ _ _ (fun sample => exp (n * average sample (fun a => lam * (mean mu f - f a))))).
  - rewrite iid_mean_exp_average by assumption.
    rewrite <- (ln_exp psi). fold (Rpower (exp psi) n). rewrite Rpower_pow by apply exp_pos.
    apply pow_incr. split; [|exact moment]. apply mean_at_least; [exact is_law | left; apply exp_pos].
  - intros sample <-. f_equal. rewrite (Rmult_comm _ lam), Rmult_assoc, sample_deviation_as_sum by assumption.
    unfold average. field_simplify; [|lra].
    clear. induction sample as [|a sample IH]; simpl; [|rewrite <- IH]; ring.
Qed.

Lemma exp_of_ln_at_least u : u <= exp (ln u).
Proof. destruct (Rlt_dec 0 u); [rewrite exp_ln | pose proof (exp_pos (ln u))]; lra. Qed.

Lemma bound_from_cumulant P (n : nat) delta lam psi : 1 <= n -> 0 < delta -> 0 < lam ->
  (forall h, cumulant P h lam <= psi) ->
  with_confidence P n delta
    (holds_above (fun t => t * ln t) (fun x d => x + (d + ln (1 / delta)) / (n * lam) + psi / lam) P).
Proof.
  intros ? positive ? cumulants.
  set (f sample h := n * lam * sample_deviation (data P) (loss P h) sample).
  assert (confident : with_confidence P n delta
    (fun sample => mean (prior P) (fun h => exp (f sample h)) <= exp (n * psi) / delta)).
  { apply markov_under_prior; [exact positive | apply exp_pos | left; apply exp_pos |].
    intros h. apply sample_deviation_moment; [apply data_is_probability | assumption |].
    eapply Rle_trans; [apply exp_of_ln_at_least | apply exp_le_exp, cumulants]. }
  apply (weakening confident); [lra|]. intros sample _ moment rho d divergence.
  apply (donsker_varadhan _ _ divergence) in moment. unfold f in moment.
  rewrite posterior_mean_of_deviation, ln_quotient, ln_exp in moment by auto using exp_pos.
  rewrite ln_quotient, ln_1 by lra.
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

Lemma hoeffding_lower_tail_moment {A} (mu : law A) f s : is_probability mu -> (forall a, 0 <= f a <= 1) ->
  0 < s -> mean mu (fun a => exp (s * (mean mu f - f a))) <= exp (s ^ 2 / 8).
Proof.
  intros is_law range positive.
  assert (risk : 0 <= mean mu f <= 1).
  { split; [apply mean_at_least | apply mean_at_most]; try exact is_law; apply range. }
  rewrite (mean_ext _ _ (fun a => exp (s * mean mu f) * exp (- s * f a)))
    by (intros; rewrite <- exp_plus; f_equal; ring).
  replace (s ^ 2 / 8) with (s * mean mu f + (- s * mean mu f + s ^ 2 / 8)) by ring.
  rewrite mean_scale, exp_plus. apply Rmult_le_compat_l; [left; apply exp_pos|].
  apply Rle_trans with (1 := mean_exp_le_bernoulli mu f s is_law range).
  eapply Rle_trans; [apply exp_of_ln_at_least | apply exp_le_exp, hoeffding_lemma; assumption].
Qed.

Lemma unit_loss_is_sub_gaussian (variance : R) : 1 / 4 <= variance ->
  forall P, loss_at_most 1 P -> is_sub_gaussian variance P.
Proof.
  intros ? P bounded h s positive. apply Rle_trans with (s ^ 2 / 8); [|nra].
  rewrite <- (ln_exp (s ^ 2 / 8)). apply ln_le_ln.
  - apply Rlt_le_trans with (1 := exp_pos (- s)), mean_at_least; [apply data_is_probability|].
    intros z. apply exp_le_exp. specialize (bounded h z).
    pose proof (mean_at_least _ 0 _ (data_is_probability P) (loss_is_nonnegative P h)). nra.
  - apply hoeffding_lower_tail_moment; auto using data_is_probability, loss_is_nonnegative.
Qed.

Lemma unit_loss_is_sub_gamma (variance scale : R) : 1 / 4 <= variance -> 0 < scale ->
  forall P, loss_at_most 1 P -> is_sub_gamma variance scale P.
Proof.
  intros large ? P bounded h s [positive small].
  apply Rle_trans with (1 := unit_loss_is_sub_gaussian variance large P bounded h s positive).
  assert (scale * s < 1) by (replace 1 with (scale * (1 / scale)) by (field; lra); nra).
  apply Rmult_le_compat_l; [nra|]. apply Rinv_le_contravar; nra.
Qed.
