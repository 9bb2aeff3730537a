(** Union bounds over families of events: finite, nested, countable, and of probability 1.

    A law has finite support, so only finitely many samples matter. For each on which some event of a family
    fails, keep one such event. The whole family then fails with the same probability as that finite part.
    This is [confidence_from_finite_families], from which every result on an infinite family follows. *)

From Coq Require Import Reals List Lra Lia Classical.
From PacBayes Require Import Validity Definitions Expectation Confidence.

Lemma finite_union_bound {P n} share (event : nat -> list (example P) -> Prop) last :
  (forall j, with_confidence P n (share j) (event j)) ->
  with_confidence P n (sum_f_R0 share last) (fun sample => forall j, (j <= last)%nat -> event j sample).
Proof.
  intros each. induction last as [|last IH]; simpl.
  - apply (weakening (each O)); [lra|]. intros sample _ first j range. inversion range. exact first.
  - apply (weakening (union_bound IH (each (S last)))); [lra|].
    intros sample _ [earlier latest] j range. inversion range; auto.
Qed.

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

(** Nested events cost no union bound: a finite family of them has a strongest member. *)
Lemma nested_union_bound {I P n delta} (event : I -> list (example P) -> Prop) : inhabited I ->
  (forall i j,
    (forall sample, event i sample -> event j sample) \/ (forall sample, event j sample -> event i sample)) ->
  (forall i, with_confidence P n delta (event i)) ->
  with_confidence P n delta (fun sample => forall i, event i sample).
Proof.
  intros [any] nested each. apply confidence_from_finite_families. intros family.
  enough (exists k, forall sample, event k sample -> Forall (fun i => event i sample) family) as [k implies].
  { apply (weakening (each k)); [lra | auto]. }
  induction family as [|i rest [k implies]]; [exists any; auto|].
  destruct (nested i k); [exists i | exists k]; auto.
Qed.

Lemma countable_union_bound {P n delta} share (event : nat -> list (example P) -> Prop) :
  (forall j, with_confidence P n (share j) (event j)) -> (forall last, sum_f_R0 share last <= delta) ->
  with_confidence P n delta (fun sample => forall j, event j sample).
Proof.
  intros each total.
  apply @weakening with delta (fun sample => forall last j, (j <= last)%nat -> event j sample).
  - apply nested_union_bound; [exact (inhabits O) | |].
    + intros i k. destruct (Nat.le_ge_cases k i); [left | right]; intros sample all j ?; apply all; lia.
    + intros last. apply Rle_trans with (2 := total last), finite_union_bound, each.
  - lra.
  - intros sample _ all j. apply (all j), le_n.
Qed.

(** Any number of events of probability 1 hold together, because the data have finite support. *)
Lemma almost_sure_union_bound {I P n} (event : I -> list (example P) -> Prop) :
  (forall i, with_confidence P n 0 (event i)) ->
  with_confidence P n 0 (fun sample => forall i, event i sample).
Proof.
  intros each. apply confidence_from_finite_families. intros family. induction family as [|i rest IH].
  - unfold with_confidence. rewrite <- (iid_mean_const _ n 0 (data_is_probability P)).
    apply iid_mean_le; [apply data_is_probability|]. intros sample _.
    destruct (indicator_cases (~ Forall (fun i => event i sample) nil)) as [[[] _] | [_ ->]]; [auto | lra].
  - apply (weakening (union_bound (each i) IH)); [lra|]. intros sample _ [first others]. auto.
Qed.

(** The index that a real number selects from a countable family. *)
Lemma floor_as_index u : 0 <= u -> exists j : nat, floor u = j /\ j <= u < j + 1.
Proof.
  intros. unfold floor. destruct (base_Int_part u).
  assert (-1 < Int_part u)%Z by (apply lt_IZR; lra).
  exists (Z.to_nat (Int_part u)). rewrite INR_IZR_INZ, Z2Nat.id by lia. lra.
Qed.
