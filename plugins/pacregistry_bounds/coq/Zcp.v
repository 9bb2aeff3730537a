(** The ZCP bound of Kuzborskij, Jun, Wu, Jang and Orabona 2024, Thm 8, restated at 1 - delta.

    The statement is the paper's, and the proof is derived. Write f for the gap between a predictor's true and
    empirical risks, times sqrt n, so that |f| <= sqrt n. Hoeffding's lemma, used for one example at a time,
    shows that the mean of exp(f^2/4) is at most 4/3. By Markov's inequality its prior mean is at most
    4 / (3 delta), except with probability delta. For every value t of the density,

      (t - 1) f <= sqrt 2 D(t) + delta exp(f^2/4) / 2   and
      f <= 2 sqrt(ln(4 sqrt n / delta)) + delta exp(f^2/4) / 2.

    The prior mean of their sum bounds the posterior mean of f. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Identities Elementary Expectation Risks Confidence Divergence.
From PacBayes Require Import ChangeOfMeasure Chernoff.

(** Hoeffding's lemma for both signs of s. The upper tail of f is the lower tail of 1 - f. *)
Lemma hoeffding_two_sided_moment {A} (mu : law A) f s : is_probability mu -> (forall a, 0 <= f a <= 1) ->
  mean mu (fun a => exp (s * (mean mu f - f a))) <= exp (s ^ 2 / 8).
Proof.
  intros is_law range. destruct (Req_dec s 0) as [-> | ?].
  { apply mean_at_most; [exact is_law|]. intros a. apply exp_le_exp. lra. }
  apply le_of_ln; [apply mean_exp_is_positive, is_law | apply exp_pos|]. rewrite ln_exp.
  destruct (Rlt_dec 0 s); [apply hoeffding_cumulant; assumption|].
  set (g a := -1 * f a + 1). replace (s ^ 2) with ((- s) ^ 2) by ring.
  rewrite (mean_ext _ _ (fun a => exp (- s * (mean mu g - g a)))).
  - apply hoeffding_cumulant; [exact is_law | | lra]. intros a. specialize (range a). unfold g. lra.
  - intros a. unfold g. rewrite mean_affine by exact is_law. f_equal. ring.
Qed.

(** Averaging exp(S^2 / width) over one term of the sum S lowers the width by 1. *)
Lemma squared_sum_moment_step {A} (mu : law A) f total width :
  is_probability mu -> (forall a, 0 <= f a <= 1) -> 1 < width ->
  mean mu (fun a => exp ((mean mu f - f a + total) ^ 2 / width)) <=
  width / (width - 1) * exp (total ^ 2 / (width - 1)).
Proof.
  intros is_law range ?. set (s := 2 * total / width).
  apply Rle_trans with (exp ((1 + total ^ 2) / width) * mean mu (fun a => exp (s * (mean mu f - f a)))).
  { rewrite <- mean_scale. apply mean_le; [exact is_law|]. intros a. rewrite <- exp_plus. apply exp_le_exp.
    assert (-1 <= mean mu f - f a <= 1).
    { pose proof (mean_in_unit_interval mu f is_law range). specialize (range a). lra. }
    apply Rmult_le_reg_r with width; [lra|]. unfold s. field_simplify; nra. }
  apply Rle_trans with (exp ((1 + total ^ 2) / width) * exp (s ^ 2 / 8)).
  { apply Rmult_le_compat_l; [left; apply exp_pos | apply hoeffding_two_sided_moment; assumption]. }
  rewrite Rdiv_plus_distr, exp_plus, Rmult_assoc, <- exp_plus.
  apply Rmult_le_compat; try (left; apply exp_pos).
  - replace (width / (width - 1)) with (1 / (1 - 1 / width)) by (field; lra). apply exp_le_reciprocal.
    apply Rmult_lt_reg_r with width; [|field_simplify]; lra.
  - apply exp_le_exp, Rmult_le_reg_r with (width ^ 2 * (width - 1)); [apply Rmult_lt_0_compat; nra|].
    unfold s. pose proof (pow2_ge_0 total). field_simplify; nra.
Qed.

(** The mean of exp(S^2 / width), for the sum S of n centred draws. *)
Lemma squared_sum_moment {A} (mu : law A) f (n : nat) : is_probability mu -> (forall a, 0 <= f a <= 1) ->
  forall width, n < width ->
  iid_mean mu n (fun sample => exp (sample_sum sample (fun a => mean mu f - f a) ^ 2 / width)) <=
  width / (width - n).
Proof.
  intros is_law range. induction n as [|n IH]; intros width wide.
  - simpl in *. replace (0 * (0 * 1) / width) with 0 by lra. rewrite exp_0. right. field. lra.
  - rewrite S_INR in *. pose proof (pos_INR n). cbn [iid_mean]. rewrite <- iid_mean_swap.
    eapply Rle_trans.
    { apply iid_mean_le; [exact is_law|]. intros sample _.
      apply (squared_sum_moment_step mu f (sample_sum sample (fun a => mean mu f - f a))); auto; lra. }
    replace (width / (width - (n + 1))) with (width / (width - 1) * ((width - 1) / (width - 1 - n)))
      by (field; lra).
    rewrite iid_mean_scale. apply Rmult_le_compat_l; [apply Rle_mult_inv_pos | apply IH]; lra.
Qed.

Lemma squared_deviation_moment {A} (mu : law A) f (n : nat) :
  is_probability mu -> (forall a, 0 <= f a <= 1) -> 1 <= n ->
  iid_mean mu n (fun sample => exp ((sqrt n * sample_deviation mu f sample) ^ 2 / 4)) <= 4 / 3.
Proof.
  intros is_law range ?. replace (4 / 3) with (4 * n / (4 * n - n)) by (field; lra).
  eapply Rle_trans; [|apply (squared_sum_moment mu f n is_law range); lra].
  right. apply iid_mean_ext. intros sample <-. f_equal.
  rewrite (sample_sum_affine _ (-1) (mean mu f) f) by (intros; ring).
  unfold sample_deviation. rewrite average_as_sum, Rpow_mult_distr, sqrt_squared by lra. field. lra.
Qed.

Lemma below_root_or_above_exp f u : 1 <= u -> f <= 2 * sqrt (ln u) \/ u <= exp (f ^ 2 / 4).
Proof.
  intros. destruct (Rle_dec (ln u) (f ^ 2 / 4)) as [large | small]; [right | left].
  - rewrite <- (exp_ln u) by lra. apply exp_le_exp, large.
  - pose proof (sqrt_pos (ln u)). pose proof (pow2_ge_0 f). apply le_of_squares; [lra|].
    rewrite Rpow_mult_distr, sqrt_squared; lra.
Qed.

(** The inequality for f, where root stands for sqrt n. *)
Lemma zcp_prior_term f root delta : 1 <= root -> 0 < delta <= 1 -> f <= root ->
  f <= 2 * sqrt (ln (4 * root / delta)) + delta * exp (f ^ 2 / 4) / 2.
Proof.
  intros. pose proof (sqrt_pos (ln (4 * root / delta))). pose proof (exp_pos (f ^ 2 / 4)).
  assert (delta * (4 * root / delta) = 4 * root) by (field; lra).
  destruct (below_root_or_above_exp f (4 * root / delta)); nra.
Qed.

(** The inequality for (t - 1) f, where y stands for |t - 1| and f for |f|. *)
Lemma zcp_density_term y f root delta : 0 <= y -> 0 <= f <= root -> 0 < delta ->
  y * f <= sqrt 2 * (y * sqrt (ln (1 + 8 * root ^ 2 * y ^ 2 / delta ^ 2))) + delta * exp (f ^ 2 / 4) / 2.
Proof.
  intros. set (z := root * y / delta). assert (product : root * y = delta * z) by (unfold z; field; lra).
  replace (8 * root ^ 2 * y ^ 2 / delta ^ 2) with (8 * z ^ 2) by (unfold z; field; lra). clearbody z.
  pose proof (pow2_ge_0 z). assert (0 < sqrt (1 + 8 * z ^ 2)) by (apply sqrt_lt_R0; lra).
  assert (same : sqrt 2 * sqrt (ln (1 + 8 * z ^ 2)) = 2 * sqrt (ln (sqrt (1 + 8 * z ^ 2)))).
  { rewrite ln_of_sqrt, <- sqrt_mult_alt by lra. rewrite <- (sqrt_square 2) at 2 by lra.
    rewrite <- sqrt_mult_alt by lra. f_equal. field. }
  rewrite <- Rmult_assoc, (Rmult_comm (sqrt 2)), Rmult_assoc, same. clear same.
  destruct (below_root_or_above_exp f (sqrt (1 + 8 * z ^ 2))) as [small | large].
  - apply le_sqrt_of_square. lra.
  - pose proof (exp_pos (f ^ 2 / 4)). nra.
  - assert (2 * z <= sqrt (1 + 8 * z ^ 2)) by (apply le_sqrt_of_square; lra).
    pose proof (sqrt_pos (ln (sqrt (1 + 8 * z ^ 2)))). nra.
Qed.

Lemma zcp_change_of_measure {P} (rho : posterior P) f (n : nat) delta d : 1 <= n -> 0 < delta <= 1 ->
  (forall h, Rabs (f h) <= sqrt n) ->
  divergence_at_most rho (fun t => Rabs (t - 1) * sqrt (ln (1 + 8 * n * (t - 1) ^ 2 / delta ^ 2))) d ->
  posterior_mean rho f <=
  sqrt 2 * d + delta * mean (prior P) (fun h => exp (f h ^ 2 / 4)) + 2 * sqrt (ln (4 * sqrt n / delta)).
Proof.
  intros size range small divergence.
  assert (root : 1 <= sqrt n) by (rewrite <- sqrt_1; apply sqrt_le_sqrt, size).
  pose proof (divergence_by_line _ (sqrt 2) 0 0 divergence (sqrt_pos 2) (fun t _ => Rle_refl _)) as multiple.
  rewrite Rplus_assoc, <- mean_affine, <- (Rplus_0_r (sqrt 2 * d)) by apply prior_is_probability.
  apply (change_of_measure _ _ multiple). intros h t _.
  pose proof (zcp_prior_term (f h) _ _ root range (Rle_trans _ _ _ (Rle_abs _) (small h))).
  pose proof (zcp_density_term _ _ _ _ (Rabs_pos (t - 1)) (conj (Rabs_pos _) (small h)) (proj1 range))
    as term.
  rewrite <- Rabs_mult, !pow2_abs, sqrt_squared in term by lra. pose proof (Rle_abs ((t - 1) * f h)). lra.
Qed.

Theorem zcp (n : nat) (delta : R) : 1 <= n -> 0 < delta <= 1 ->
  valid (loss_at_most 1) n delta
    (holds_above (fun t => Rabs (t - 1) * sqrt (ln (1 + 8 * n * (t - 1) ^ 2 / delta ^ 2)))
      (fun x d => x + (sqrt 2 * d + 2 + 2 * sqrt (ln (4 * sqrt n / delta))) / sqrt n)).
Proof.
  intros size range P bounded. assert (0 < sqrt n) by (apply sqrt_lt_R0; lra).
  set (f sample h := sqrt n * sample_deviation (data P) (loss P h) sample).
  assert (confident : with_confidence P n delta
    (fun sample => mean (prior P) (fun h => exp (f sample h ^ 2 / 4)) <= 4 / 3 / delta)).
  { apply markov_under_prior; [lra | lra | left; apply exp_pos |].
    intros h. apply squared_deviation_moment; auto using data_is_probability, unit_loss_range. }
  apply (weakening confident); [lra|]. intros sample _ moment rho d divergence.
  assert (small : forall h, Rabs (f sample h) <= sqrt n).
  { intros h. unfold f. rewrite Rabs_mult, Rabs_pos_eq, <- Rmult_1_r by lra. apply Rmult_le_compat_l; [lra|].
    pose proof (mean_in_unit_interval _ _ (data_is_probability P) (unit_loss_range h bounded)).
    pose proof (average_in_unit_interval sample _ (unit_loss_range h bounded)).
    apply Rabs_le. unfold sample_deviation. lra. }
  pose proof (zcp_change_of_measure rho _ n delta d size range small divergence) as change.
  unfold f at 1 in change. rewrite posterior_mean_scale, posterior_mean_of_deviation in change.
  apply (Rmult_le_compat_l delta) in moment; [|lra].
  replace (delta * (4 / 3 / delta)) with (4 / 3) in moment by (field; lra).
  apply Rmult_le_reg_l with (sqrt n); [assumption|]. field_simplify; lra.
Qed.
