(** Events hold all at once with a given confidence, if every finite family of them does.

    There are finitely many samples. For each on which some event fails, keep one such event. *)

From Coq Require Import Reals List Lra Classical.
From PacBayes Require Import Validity Expectation.

(** The property holds of every list that contains some finite set. *)
Definition for_large_lists {I} (property : list I -> Prop) : Prop :=
  exists needed, forall family, incl needed family -> property family.

Lemma mean_for_large_lists {A I} (mu : law A) f (g : list I -> A -> R) :
  (forall a, for_large_lists (fun family => f a = g family a)) ->
  for_large_lists (fun family => mean mu f = mean mu (g family)).
Proof.
  intros pointwise. induction mu as [|[w a] mu [others IH]]; [exists nil; reflexivity|].
  destruct (pointwise a) as [needed same]. exists (needed ++ others). intros family contains.
  apply incl_app_inv in contains. simpl. rewrite (same family), (IH family); tauto.
Qed.

Lemma iid_mean_for_large_lists {A I} (mu : law A) n : forall f (g : list I -> list A -> R),
  (forall sample, for_large_lists (fun family => f sample = g family sample)) ->
  for_large_lists (fun family => iid_mean mu n f = iid_mean mu n (g family)).
Proof.
  induction n as [|n IH]; intros f g pointwise; simpl; [apply pointwise|].
  apply mean_for_large_lists. intros a. apply IH. intros rest. apply pointwise.
Qed.

Lemma failure_for_large_lists {I} (event : I -> Prop) :
  for_large_lists (fun family => indicator (~ forall i, event i) = indicator (~ Forall event family)).
Proof.
  destruct (indicator_cases (~ forall i, event i)) as [[fails ->] | [never_fails ->]].
  - apply not_all_ex_not in fails as [i fails]. exists (i :: nil). intros family contains.
    destruct (indicator_cases (~ Forall event family)) as [[_ ->] | [all_hold _]]; [reflexivity|].
    apply NNPP, (incl_Forall contains), Forall_inv in all_hold. contradiction.
  - exists nil. intros family _.
    destruct (indicator_cases (~ Forall event family)) as [[fails _] | [_ ->]]; [|reflexivity].
    contradict fails. apply Forall_forall. intros i _. apply (NNPP _ never_fails).
Qed.

Lemma confidence_from_finite_families {I} P n delta (event : list (example P) -> I -> Prop) :
  (forall family, with_confidence P n delta (fun sample => Forall (event sample) family)) ->
  with_confidence P n delta (fun sample => forall i, event sample i).
Proof.
  intros finite. unfold with_confidence.
  destruct (iid_mean_for_large_lists (data P) n _ _ (fun sample => failure_for_large_lists (event sample)))
    as [family same].
  rewrite (same family (incl_refl family)). apply finite.
Qed.
