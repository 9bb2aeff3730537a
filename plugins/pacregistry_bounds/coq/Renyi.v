(** The Renyi bound: Begin, Germain, Laviolette and Roy 2016, Thm 9, with the kl comparator.

    The moment is derived, for the one-sided kl, which is 0 where the empirical risk is above the true risk.
    Chernoff's bound gives P(n kl > u) <= exp(-u) for it, so the s-th moment of n kl is at most Gamma(s + 1).
    Hoelder's change of measure then bounds the posterior mean of kl, and the kl inverse is concave.

    The kl is infinite for a true risk of 1 and an empirical risk below 1. That happens only on samples of
    probability 0, which are set aside. *)

From Coq Require Import Reals List Lra.
From PacBayes Require Import Validity Definitions Expectation Confidence Risks PosteriorMean Support.
From PacBayes Require Import Identities Elementary Divergence CatoniFunction KlInverse Chernoff.
From PacBayes Require Import Hoelder GammaFunction ExponentialTail.

(** The one-sided kl, with the value 0 at p = 1. *)
Definition one_sided_kl (x p : R) : R := if_lt x p (if_lt p 1 (kl x p) 0) 0.

Lemma one_sided_kl_cases x p :
  x < p < 1 /\ one_sided_kl x p = kl x p \/ (p <= x \/ 1 <= p) /\ one_sided_kl x p = 0.
Proof. unfold one_sided_kl, if_lt. destruct (Rlt_dec x p), (Rlt_dec p 1); lra. Qed.

Lemma one_sided_kl_range x p : 0 <= x -> 0 <= one_sided_kl x p <= Rabs (ln (1 - p)).
Proof.
  intros. pose proof (Rabs_pos (ln (1 - p))).
  destruct (one_sided_kl_cases x p) as [[? ->] | [_ ->]]; [split | lra].
  - eapply Rle_trans; [|apply (kl_ge_variational x p 0); lra].
    rewrite Ropp_0, exp_0. replace (1 - p * (1 - 1)) with 1 by ring. rewrite ln_1. lra.
  - apply kl_le_variational; [lra .. |]. intros C ?. pose proof (exp_pos (- C)).
    assert (ln (1 - p) <= ln (1 - p * (1 - exp (- C)))) by (apply ln_le_ln; nra).
    assert (0 <= C * x) by nra. split_Rabs; lra.
Qed.

Lemma one_sided_kl_le x p c : 0 <= x -> 0 <= c -> p <= klinv x c -> one_sided_kl x p <= c.
Proof.
  intros ? ? below. destruct (one_sided_kl_cases x p) as [[? ->] | [_ ->]]; [|assumption].
  apply kl_le_variational; [lra .. |]. intros C ?.
  enough (- C * x - c <= ln (1 - p * (1 - exp (- C)))) by lra.
  apply le_catoni_function_iff; [lra .. |]. apply Rle_trans with (1 := below), klinv_le_catoni_function; lra.
Qed.

Lemma le_klinv_one_sided_kl x p :
  0 <= x <= 1 -> p <= 1 -> (p = 1 -> x = 1) -> p <= klinv x (one_sided_kl x p).
Proof.
  intros range ? ?. destruct (one_sided_kl_cases x p) as [[? ->] | [? ->]].
  - apply le_klinv; lra.
  - pose proof (klinv_ge_risk x 0 range). lra.
Qed.

Lemma one_sided_kl_moment P (n : nat) f s : 1 <= n -> 0 < s -> (forall z, 0 <= f z <= 1) ->
  iid_mean (data P) n (fun sample => power (n * one_sided_kl (average sample f) (mean (data P) f)) s) <=
  Gamma (s + 1).
Proof.
  intros size exponent range.
  assert (averages : forall sample, 0 <= average sample f) by (intros; apply average_nonnegative, range).
  apply moment_of_exponential_tail with (limit := n * Rabs (ln (1 - mean (data P) f))); [exact exponent | |].
  - intros sample. apply Rmult_le_compat_l, one_sided_kl_range, averages. lra.
  - intros u ?. assert (level : 0 <= u / n) by (apply Rle_mult_inv_pos; lra).
    apply (weakening (kl_test_bound P n f (u / n) size level range)); [right; f_equal; field; lra|].
    intros sample _ test. replace u with (n * (u / n)) by (field; lra).
    apply Rmult_le_compat_l, one_sided_kl_le; [lra | apply averages | exact level | exact test].
Qed.

(** Jensen's inequality for the kl inverse, which is the infimum of the tangents to Catoni's functions. *)
Lemma klinv_posterior_mean {P} (rho : posterior P) x p c :
  (forall h, 0 <= x h <= 1) -> (forall h, 0 <= c h) -> (forall h, p h <= klinv (x h) (c h)) ->
  posterior_mean rho p <= klinv (posterior_mean rho x) (posterior_mean rho c).
Proof.
  intros range nonnegative below. assert (at_most_1 : posterior_mean rho p <= 1).
  { apply posterior_mean_at_most. intros h. apply Rle_trans with (1 := below h), klinv_le_1, range. }
  apply le_klinv_of_catoni_function; auto using posterior_mean_nonnegative.
  { split; [apply posterior_mean_nonnegative | apply posterior_mean_at_most]; apply range. }
  intros C positive. apply Rmin_glb; [exact at_most_1|].
  set (y := - C * posterior_mean rho x - posterior_mean rho c). set (scale := / (1 - exp (- C))).
  apply Rle_trans with
    (posterior_mean rho (fun h => scale * (exp y * (C * x h + c h) + (1 - exp y + exp y * y)))).
  - apply posterior_mean_le. intros h. apply Rle_trans with (1 := below h).
    apply Rle_trans with (1 := klinv_le_catoni_function _ _ C (range h) (nonnegative h) positive).
    apply Rle_trans with (1 := catoni_function_le_line C _ _ (exp y) positive (exp_pos y)).
    rewrite ln_exp. unfold scale. lra.
  - do 2 rewrite posterior_mean_scale, posterior_mean_plus.
    rewrite posterior_mean_scale, posterior_mean_const. unfold scale, y. lra.
Qed.

Lemma true_risk_le_klinv_of_mean_kl {P} (rho : posterior P) sample c : loss_at_most 1 P ->
  Forall (in_support (data P)) sample -> 0 < length sample ->
  posterior_mean rho (fun h => one_sided_kl (average sample (loss P h)) (mean (data P) (loss P h))) <= c ->
  true_risk rho <= klinv (empirical_risk rho sample) c.
Proof.
  intros bounded supported size small.
  assert (range : forall h, 0 <= average sample (loss P h) <= 1).
  { split; auto using average_nonnegative, average_at_most, Rle_0_1, loss_is_nonnegative. }
  assert (nonnegative : forall h, 0 <= one_sided_kl (average sample (loss P h)) (mean (data P) (loss P h))).
  { intros h. apply one_sided_kl_range, range. }
  eapply Rle_trans; [apply (klinv_posterior_mean rho _ _ _ range nonnegative)|].
  - intros h. apply le_klinv_one_sided_kl; [apply range | auto using mean_at_most, data_is_probability |].
    intros full. apply (average_is_1_on_support (data P)); auto using data_is_probability.
  - apply klinv_le_klinv; [apply empirical_risk_nonnegative | apply Rle_refl | | | exact small].
    + apply empirical_risk_at_most, bounded.
    + apply posterior_mean_nonnegative, nonnegative.
Qed.

Theorem renyi (n : nat) (delta alpha : R) : 1 <= n -> 0 < delta -> 1 < alpha ->
  valid (loss_at_most 1) n delta
    (holds_above (fun t => power t alpha)
      (fun x d => klinv x
        (power d (1 / alpha) * power (Gamma (alpha / (alpha - 1) + 1) / delta) ((alpha - 1) / alpha) / n))).
Proof.
  intros ? ? ? P bounded. assert (0 < alpha / (alpha - 1)) by (apply Rdiv_lt_0_compat; lra).
  eapply weakening; [eapply (union_bound (sample_in_support P n)) | rewrite Rplus_0_l; apply Rle_refl |].
  - apply (hoelder_confidence P n delta alpha
      (fun sample h => n * one_sided_kl (average sample (loss P h)) (mean (data P) (loss P h)))
      (Gamma (alpha / (alpha - 1) + 1))); [lra | lra | apply Gamma_positive; lra |].
    intros h. apply one_sided_kl_moment; auto using loss_is_nonnegative.
  - intros sample size [supported event] rho u divergence. specialize (event rho u divergence).
    apply true_risk_le_klinv_of_mean_kl; [exact bounded | exact supported | rewrite size; lra |].
    rewrite posterior_mean_scale in event. apply Rmult_le_reg_l with n; [lra|].
    apply Rle_trans with (1 := event). right. field. lra.
Qed.
