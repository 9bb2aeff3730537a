(** The change of measure: from a mean under the prior to a mean under every posterior.

    It is the Fenchel-Young inequality for D, averaged under the prior. For D(t) = t ln t it gives the
    inequality of Donsker and Varadhan. For D(t) = t^alpha it gives Hoelder's, as in Begin, Germain,
    Laviolette and Roy 2016. Each bounds the posterior mean of a statistic by a moment under the prior, and
    Markov's inequality bounds that from the moment of each predictor. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Elementary Powers Expectation Risks Confidence Divergence.

(** [conjugate h] is any upper bound on the convex conjugate of D at f h. *)
Lemma change_of_measure {P} {rho : posterior P} {D u} f conjugate : divergence_at_most rho D u ->
  (forall h t, 0 < t -> t * f h - D t <= conjugate h) -> posterior_mean rho f <= u + mean (prior P) conjugate.
Proof.
  intros (v & values & total) young. apply Rle_trans with (mean (prior P) (fun h => v h + conjugate h)).
  - apply mean_le; [apply prior_is_probability|]. intros h.
    enough (f h - conjugate h + f h * (density rho h - 1) <= v h) by lra.
    apply (value_above_line _ _ (values h)). intros t positive. specialize (young h t positive). lra.
  - rewrite mean_plus. lra.
Qed.

(** The inequality of Donsker and Varadhan. *)
Lemma donsker_varadhan {P} {rho : posterior P} {u} f limit : divergence_at_most rho (fun t => t * ln t) u ->
  mean (prior P) (fun h => exp (f h)) <= limit -> posterior_mean rho f <= u + ln limit.
Proof.
  intros divergence moment. pose proof (mean_exp_is_positive _ f (prior_is_probability P)) as positive.
  apply ln_le_ln in moment; [|exact positive]. set (Z := mean (prior P) (fun h => exp (f h))) in *.
  (* Adding a multiple of t - 1 to D changes no divergence, and normalises the conjugate. *)
  assert (shifted : divergence_at_most rho (fun t => t * ln t + (ln Z - 1) * (t - 1)) (1 * u + 0))
    by (apply (divergence_by_line _ 1 (ln Z - 1) 0 divergence); intros; lra).
  eapply Rle_trans; [apply (change_of_measure f (fun h => / Z * exp (f h) + (ln Z - 1)) shifted)|].
  - intros h t t_positive. pose proof (entropy_conjugate t (f h - ln Z + 1) t_positive) as young.
    replace (f h - ln Z + 1 - 1) with (f h + - ln Z) in young by ring.
    rewrite exp_plus, exp_Ropp, exp_ln in young by exact positive. lra.
  - rewrite mean_affine by apply prior_is_probability. fold Z. rewrite Rinv_l; lra.
Qed.

(** An exponential moment of a statistic, for each predictor, bounds its mean under every posterior. *)
Lemma donsker_varadhan_confidence P n delta f moment : 0 < delta -> 0 < moment ->
  (forall h, iid_mean (data P) n (fun sample => exp (f sample h)) <= moment) ->
  with_confidence P n delta (fun sample => forall (rho : posterior P) u,
    divergence_at_most rho (fun t => t * ln t) u -> posterior_mean rho (f sample) <= u + ln (moment / delta)).
Proof.
  intros ? ? moments. eapply weakening; [|apply Rle_refl|].
  - apply markov_under_prior with (4 := moments); auto using Rlt_le, exp_pos.
  - intros sample _ small rho u divergence. apply donsker_varadhan; assumption.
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

(** A moment of order alpha / (alpha - 1), for each predictor, bounds the mean under every posterior. *)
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
