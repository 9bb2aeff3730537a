(** The change of measure for D(t) = t^alpha.

    By Hoelder's inequality, the posterior mean of f >= 0 is at most d^(1/alpha) times the s-norm of f under
    the prior, where s = alpha / (alpha - 1). Markov's inequality bounds that norm from the s-th moment of
    each predictor. This is the argument of Begin, Germain, Laviolette and Roy 2016. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Expectation Confidence PosteriorMean Elementary.
From PacBayes Require Import Divergence Powers.

Lemma power_divergence_at_least_1 {P} {rho : posterior P} {alpha u} : 1 < alpha ->
  divergence_at_most rho (fun t => power t alpha) u -> 1 <= u.
Proof.
  intros ? divergence. apply (divergence_bound_above_line alpha 1 divergence).
  intros. apply power_ge_tangent; lra.
Qed.

(** Hoelder's inequality, by Young's for t and f divided by their norms. *)
Lemma hoelder_change_of_measure {P} {rho : posterior P} {alpha u} f limit : 1 < alpha -> 0 < limit ->
  divergence_at_most rho (fun t => power t alpha) u ->
  mean (prior P) (fun h => power (f h) (alpha / (alpha - 1))) <= limit ->
  posterior_mean rho f <= power u (1 / alpha) * power limit ((alpha - 1) / alpha).
Proof.
  intros order ? divergence moment. pose proof (power_divergence_at_least_1 order divergence).
  set (s := alpha / (alpha - 1)) in *. set (A := power u _). set (B := power limit _).
  assert (0 < A /\ 0 < B) as [? ?] by (split; apply power_is_positive; lra).
  assert (norm_t : power A alpha = u) by (apply power_undone; [lra | field; lra]).
  assert (norm_f : power B s = limit) by (apply power_undone; [lra | unfold s; field; lra]).
  set (a := alpha * u / (A * B)). set (b := (alpha - 1) * u / limit).
  assert (0 < a /\ 0 < b) as [? ?] by (split; apply Rdiv_lt_0_compat; auto; apply Rmult_lt_0_compat; lra).
  apply Rmult_le_reg_l with a; [assumption|]. rewrite <- posterior_mean_scale.
  replace (a * (A * B)) with (u + b * limit) by (unfold a, b; field; lra).
  eapply Rle_trans; [apply (change_of_measure _ (fun h => b * power (f h) s) divergence)|].
  - intros h t ?. destruct (Rle_lt_dec (f h) 0).
    + pose proof (power_is_nonnegative t alpha). pose proof (power_is_nonnegative (f h) s).
      assert (a * f h <= 0) by nra. nra.
    + assert (young := young_inequality alpha (t / A) (f h / B) order). fold s in young.
      rewrite !power_of_quotient, norm_t, norm_f in young by assumption.
      apply (Rmult_le_compat_l u) in young; [|lra | apply Rdiv_lt_0_compat; assumption ..].
      replace (power t alpha) with (u * (power t alpha / u)) by (field; lra).
      unfold a, b, Rdiv in *. rewrite Rinv_mult. lra.
  - rewrite mean_scale. apply Rplus_le_compat_l, Rmult_le_compat_l; lra.
Qed.

(** The s-th moment of a statistic, for each predictor, bounds its mean under every posterior. *)
Lemma hoelder_confidence P n delta alpha f moment : 0 < delta -> 1 < alpha -> 0 < moment ->
  (forall h, iid_mean (data P) n (fun sample => power (f sample h) (alpha / (alpha - 1))) <= moment) ->
  with_confidence P n delta (fun sample => forall (rho : posterior P) u,
    divergence_at_most rho (fun t => power t alpha) u ->
    posterior_mean rho (f sample) <= power u (1 / alpha) * power (moment / delta) ((alpha - 1) / alpha)).
Proof.
  intros confidence order positive moments. eapply weakening; [|apply Rle_refl|].
  - apply markov_under_prior with (4 := moments); auto using power_is_nonnegative.
  - intros sample _ small rho u divergence. apply hoelder_change_of_measure; auto using Rdiv_lt_0_compat.
Qed.
