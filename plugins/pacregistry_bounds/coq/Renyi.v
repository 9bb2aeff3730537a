(** The Renyi bound: Begin, Germain, Laviolette and Roy 2016, Thm 9, with the kl comparator.

    The moment is derived, for the one-sided kl, which is 0 where the empirical risk is above the true risk.
    Chernoff's bound gives P(n kl > u) <= exp(-u) for it, so the s-th moment of n kl is at most Gamma(s + 1).
    Hoelder's change of measure then bounds the posterior mean of kl, and the kl inverse is concave. The
    shifted bound applies Hoelder's inequality only to the part of n kl above a level tau.

    The kl is infinite for a true risk of 1 and an empirical risk below 1. That happens only on samples of
    probability 0, which are set aside. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Identities Elementary Expectation Risks Confidence.
From PacBayes Require Import UnionBounds Divergence ChangeOfMeasure CatoniFunction KlInverse GammaFunction.
From PacBayes Require Import Chernoff ExponentialTail.

(** The one-sided kl, with the value 0 at p = 1. *)
Definition one_sided_kl (x p : R) : R := if_lt x p (if_lt p 1 (kl x p) 0) 0.

Lemma one_sided_kl_cases x p :
  x < p < 1 /\ one_sided_kl x p = kl x p \/ (p <= x \/ 1 <= p) /\ one_sided_kl x p = 0.
Proof. unfold one_sided_kl, if_lt. destruct (Rlt_dec x p), (Rlt_dec p 1); lra. Qed.

Lemma one_sided_kl_range x p : 0 <= x -> 0 <= one_sided_kl x p <= Rabs (ln (1 - p)).
Proof.
  intros. pose proof (Rabs_pos (ln (1 - p))).
  destruct (one_sided_kl_cases x p) as [[? ->] | [_ ->]]; [split | lra].
  - rewrite <- (catoni_comparator_at_0 x p). apply kl_ge_variational; lra.
  - apply kl_le_variational; [lra .. |]. intros C ?. pose proof (exp_pos (- C)).
    assert (ln (1 - p) <= ln (1 - p * (1 - exp (- C)))) by (apply ln_le_ln; nra).
    assert (0 <= C * x) by nra. unfold catoni_comparator. split_Rabs; lra.
Qed.

Lemma one_sided_kl_le x p c : 0 <= x -> 0 <= c -> p <= klinv x c -> one_sided_kl x p <= c.
Proof.
  intros ? ? below. destruct (one_sided_kl_cases x p) as [[? ->] | [_ ->]]; [|assumption].
  apply kl_le_variational; [lra .. |]. intros C ?.
  apply le_catoni_function_iff; [lra .. |]. apply Rle_trans with (1 := below), klinv_le_catoni_function; lra.
Qed.

Lemma le_klinv_one_sided_kl x p :
  0 <= x <= 1 -> p <= 1 -> (p = 1 -> x = 1) -> p <= klinv x (one_sided_kl x p).
Proof.
  intros range ? ?. destruct (one_sided_kl_cases x p) as [[? ->] | [? ->]].
  - apply le_klinv; lra.
  - pose proof (klinv_ge_risk x 0 range). lra.
Qed.

Lemma one_sided_kl_tail P (n : nat) f : 1 <= n -> (forall z, 0 <= f z <= 1) ->
  has_exponential_tail P n (fun sample => n * one_sided_kl (average sample f) (mean (data P) f)).
Proof.
  intros size range.
  assert (averages : forall sample, 0 <= average sample f) by (intros; apply average_nonnegative, range).
  split.
  - exists (n * Rabs (ln (1 - mean (data P) f))).
    intros sample. apply Rmult_le_compat_l, one_sided_kl_range, averages. lra.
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

(** Almost surely, a true risk of 1 gives an empirical risk of 1. This is Markov's inequality for the gap. *)
Lemma full_risk_is_observed P (n : nat) : loss_at_most 1 P -> 1 <= n ->
  with_confidence P n 0
    (fun sample => forall h, mean (data P) (loss P h) = 1 -> average sample (loss P h) = 1).
Proof.
  intros bounded size. apply almost_sure_union_bound. intros h. apply almost_sure_union_bound. intros full.
  pose proof (fun sample => average_in_unit_interval sample _ (unit_loss_range h bounded)) as range.
  apply @weakening with 0 (fun sample => forall eps : posreal, -1 * average sample (loss P h) + 1 <= eps).
  - apply almost_sure_union_bound. intros eps. apply markov; [apply cond_pos | |].
    + intros sample. specialize (range sample). lra.
    + rewrite iid_mean_plus, iid_mean_scale, iid_mean_of_average, iid_mean_const;
        auto using data_is_probability. lra.
  - lra.
  - intros sample _ small. apply Rle_antisym; [apply range|]. apply le_epsilon. intros eps positive.
    specialize (small (mkposreal eps positive)). simpl in small. lra.
Qed.

Lemma true_risk_le_klinv_of_mean_kl {P} (rho : posterior P) sample c : loss_at_most 1 P ->
  (forall h, mean (data P) (loss P h) = 1 -> average sample (loss P h) = 1) ->
  posterior_mean rho (fun h => one_sided_kl (average sample (loss P h)) (mean (data P) (loss P h))) <= c ->
  true_risk rho <= klinv (empirical_risk rho sample) c.
Proof.
  intros bounded observed small.
  pose proof (fun h => average_in_unit_interval sample _ (unit_loss_range h bounded)) as range.
  assert (nonnegative : forall h, 0 <= one_sided_kl (average sample (loss P h)) (mean (data P) (loss P h))).
  { intros h. apply one_sided_kl_range, range. }
  eapply Rle_trans; [apply (klinv_posterior_mean rho _ _ _ range nonnegative)|].
  - intros h. apply le_klinv_one_sided_kl; auto using mean_at_most, data_is_probability.
  - apply klinv_le_klinv; [apply empirical_risk_nonnegative | apply Rle_refl | | | exact small].
    + apply empirical_risk_at_most, bounded.
    + apply posterior_mean_nonnegative, nonnegative.
Qed.

(** A bound c on the posterior mean of n kl gives the bound klinv(x, c / n) on the true risk. *)
Lemma bound_from_mean_kl P (n : nat) delta D c : loss_at_most 1 P -> 1 <= n ->
  with_confidence P n delta (fun sample => forall (rho : posterior P) u, divergence_at_most rho D u ->
    n * posterior_mean rho (fun h => one_sided_kl (average sample (loss P h)) (mean (data P) (loss P h))) <=
    c u) ->
  with_confidence P n delta (holds_above D (fun x d => klinv x (c d / n)) P).
Proof.
  intros bounded size confident.
  apply (weakening (union_bound (full_risk_is_observed P n bounded size) confident)); [lra|].
  intros sample _ [observed event] rho u divergence.
  apply true_risk_le_klinv_of_mean_kl; [exact bounded | exact observed |].
  apply Rmult_le_reg_l with n; [lra|]. apply Rle_trans with (1 := event rho u divergence). right. field. lra.
Qed.

(** Derived. *)
Theorem shifted_renyi (n : nat) (delta alpha tau : R) : 1 <= n -> 0 < delta -> 1 < alpha -> 0 <= tau ->
  valid (loss_at_most 1) n delta
    (holds_above (fun t => power t alpha)
      (fun x d => klinv x
        ((tau + power d (1 / alpha) *
          power (Gamma (alpha / (alpha - 1) + 1) * exp (- tau) / delta) ((alpha - 1) / alpha)) / n))).
Proof.
  intros size ? ? ? P bounded. assert (0 < alpha / (alpha - 1)) by (apply Rdiv_lt_0_compat; lra).
  apply bound_from_mean_kl; [exact bounded | exact size|]. eapply weakening; [|apply Rle_refl|].
  - apply (hoelder_confidence P n delta alpha
      (fun sample h => n * one_sided_kl (average sample (loss P h)) (mean (data P) (loss P h)) - tau)
      (Gamma (alpha / (alpha - 1) + 1) * exp (- tau))); [lra | lra | |].
    + apply Rmult_lt_0_compat; [apply Gamma_positive; lra | apply exp_pos].
    + intros h. apply moment_of_exponential_tail, one_sided_kl_tail; auto using unit_loss_range.
  - intros sample _ event rho u divergence. specialize (event rho u divergence). unfold Rminus at 1 in event.
    rewrite posterior_mean_plus, posterior_mean_scale, posterior_mean_const in event. lra.
Qed.

(** The case tau = 0. *)
Theorem renyi (n : nat) (delta alpha : R) : 1 <= n -> 0 < delta -> 1 < alpha ->
  valid (loss_at_most 1) n delta
    (holds_above (fun t => power t alpha)
      (fun x d => klinv x
        (power d (1 / alpha) * power (Gamma (alpha / (alpha - 1) + 1) / delta) ((alpha - 1) / alpha) / n))).
Proof.
  intros size confidence order P bounded.
  apply (weakening (shifted_renyi n delta alpha 0 size confidence order (Rle_refl 0) P bounded)); [lra|].
  intros sample _ event rho u divergence. specialize (event rho u divergence). cbv beta in event.
  rewrite Ropp_0, exp_0, Rmult_1_r, Rplus_0_l in event. exact event.
Qed.
