(** Events that hold with high probability: weakening, the union bound for two, and Markov's inequality. *)

From Coq Require Import Reals Rlogic Lra.
From PacBayes Require Import Validity Expectation.

Lemma indicator_cases (statement : Prop) :
  statement /\ indicator statement = 1 \/ ~ statement /\ indicator statement = 0.
Proof. unfold indicator. destruct (sig_not_dec statement); [left | right]; tauto. Qed.

Lemma weakening {P n delta delta' event} {event' : list (example P) -> Prop} :
  with_confidence P n delta event -> delta <= delta' ->
  (forall sample, length sample = n -> event sample -> event' sample) -> with_confidence P n delta' event'.
Proof.
  intros confident larger implies. apply Rle_trans with (2 := larger), Rle_trans with (2 := confident).
  apply iid_mean_le; [apply data_is_probability|]. intros sample size. specialize (implies sample size).
  destruct (indicator_cases (~ event sample)) as [[? ->] | [? ->]],
    (indicator_cases (~ event' sample)) as [[? ->] | [? ->]]; tauto || lra.
Qed.

Lemma union_bound {P n delta delta' event event'} :
  with_confidence P n delta event -> with_confidence P n delta' event' ->
  with_confidence P n (delta + delta') (fun sample => event sample /\ event' sample).
Proof.
  intros first second. apply Rle_trans with (2 := Rplus_le_compat _ _ _ _ first second).
  rewrite <- iid_mean_plus. apply iid_mean_le; [apply data_is_probability|]. intros sample _.
  destruct (indicator_cases (~ event sample)) as [[? ->] | [? ->]],
    (indicator_cases (~ event' sample)) as [[? ->] | [? ->]],
    (indicator_cases (~ (event sample /\ event' sample))) as [[? ->] | [? ->]]; tauto || lra.
Qed.

(** Markov's inequality. *)
Lemma markov P n delta f limit : 0 < limit ->
  (forall sample, 0 <= f sample) -> iid_mean (data P) n f <= delta * limit ->
  with_confidence P n delta (fun sample => f sample <= limit).
Proof.
  intros positive nonnegative moment. apply Rmult_le_reg_l with limit; [exact positive|].
  rewrite <- iid_mean_scale, (Rmult_comm limit delta). eapply Rle_trans; [|exact moment].
  apply iid_mean_le; [apply data_is_probability|]. intros sample _. specialize (nonnegative sample).
  destruct (indicator_cases (~ f sample <= limit)) as [[? ->] | [_ ->]]; lra.
Qed.

(** The same for the prior mean of a statistic whose mean is at most [moment] for each predictor. *)
Lemma markov_under_prior P n delta f moment : 0 < delta -> 0 < moment ->
  (forall sample h, 0 <= f sample h) ->
  (forall h, iid_mean (data P) n (fun sample => f sample h) <= moment) ->
  with_confidence P n delta (fun sample => mean (prior P) (f sample) <= moment / delta).
Proof.
  intros ? ? nonnegative moments. apply markov.
  - apply Rdiv_lt_0_compat; assumption.
  - intros sample. apply mean_at_least; [apply prior_is_probability | apply nonnegative].
  - replace (delta * (moment / delta)) with moment by (field; lra).
    rewrite iid_mean_swap. apply mean_at_most; [apply prior_is_probability | exact moments].
Qed.
