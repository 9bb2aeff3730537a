(** The union bound over a finite and over a countable family of events.

    The finite case is an induction. A law has finite support, so finitely many samples matter, and each of
    them fails at some finite index or not at all. A countable family therefore fails with the same
    probability as some finite part of it. *)

From Coq Require Import Reals Lra Lia Classical.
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

(** The sequence is constant from some index on. *)
Definition settles_at (sequence : nat -> R) (limit : R) : Prop :=
  exists start, forall m, (start <= m)%nat -> sequence m = limit.

Lemma mean_settles {A} (mu : law A) f g :
  (forall a, settles_at (fun m => f m a) (g a)) -> settles_at (fun m => mean mu (f m)) (mean mu g).
Proof.
  intros each. induction mu as [|[w a] mu [start rest]]; simpl; [exists O; reflexivity|].
  destruct (each a) as [start' first]. exists (start + start')%nat. intros m late.
  rewrite first, rest by lia. reflexivity.
Qed.

Lemma iid_mean_settles {A} (mu : law A) n : forall f g,
  (forall sample, settles_at (fun m => f m sample) (g sample)) ->
  settles_at (fun m => iid_mean mu n (f m)) (iid_mean mu n g).
Proof.
  induction n as [|n IH]; intros f g each; simpl; [apply each|].
  apply mean_settles. intros a. apply IH. intros rest. apply each.
Qed.

Lemma failure_settles (statement : nat -> Prop) :
  settles_at (fun m => indicator (~ forall j, (j <= m)%nat -> statement j))
    (indicator (~ forall j, statement j)).
Proof.
  destruct (indicator_cases (~ forall j, statement j)) as [[fails ->] | [never ->]].
  - apply not_all_ex_not in fails as [start fails]. exists start. intros m late.
    destruct (indicator_cases (~ forall j, (j <= m)%nat -> statement j)) as [[_ ->] | [none _]]; [lra|].
    destruct none. auto.
  - exists O. intros m _.
    destruct (indicator_cases (~ forall j, (j <= m)%nat -> statement j)) as [[fails _] | [_ ->]]; [|lra].
    destruct never. auto.
Qed.

Lemma countable_union_bound {P n delta} share (event : nat -> list (example P) -> Prop) :
  (forall j, with_confidence P n (share j) (event j)) -> (forall last, sum_f_R0 share last <= delta) ->
  with_confidence P n delta (fun sample => forall j, event j sample).
Proof.
  intros each total. unfold with_confidence.
  destruct (iid_mean_settles (data P) n _ _ (fun sample => failure_settles (fun j => event j sample)))
    as [last settled].
  rewrite <- (settled last) by lia. apply Rle_trans with (2 := total last), finite_union_bound, each.
Qed.

(** The index that a real number selects from such a family. *)
Lemma floor_as_index u : 0 <= u -> exists j : nat, floor u = j /\ j <= u < j + 1.
Proof.
  intros. unfold floor. destruct (base_Int_part u).
  assert (-1 < Int_part u)%Z by (apply lt_IZR; lra).
  exists (Z.to_nat (Int_part u)). rewrite INR_IZR_INZ, Z2Nat.id by lia. lra.
Qed.
