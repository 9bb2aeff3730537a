(** Combining events that hold with high probability: weakening, and the union bound. *)

From Coq Require Import Reals List Lra.
From PacBayes Require Import Validity Expectation.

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
