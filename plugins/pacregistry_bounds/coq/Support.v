(** The support of a law: almost surely, every example of the sample has a positive weight. *)

From Coq Require Import Reals List Lra.
From PacBayes Require Import Validity Expectation.

Definition in_support {A} (mu : law A) (a : A) : Prop := exists w, In (w, a) mu /\ 0 < w.

Lemma mean_nonpositive_on_support {A} (mu : law A) f : is_probability mu ->
  (forall a, in_support mu a -> f a <= 0) -> mean mu f <= 0.
Proof.
  intros [weights _] below. induction mu as [|[w a] mu IH]; simpl; [lra|].
  assert (mean mu f <= 0).
  { apply IH; [intros v z ?; apply (weights v z) | intros z (v & ? & ?); apply below; exists v];
      simpl; auto. }
  destruct (weights w a (in_eq _ _)) as [? | <-]; [|lra].
  assert (f a <= 0) by (apply below; exists w; simpl; auto). nra.
Qed.

Lemma sample_in_support P n : with_confidence P n 0 (Forall (in_support (data P))).
Proof.
  unfold with_confidence. induction n as [|n IH]; simpl.
  - destruct (indicator_cases (~ Forall (in_support (data P)) nil)) as [[[] _] | [_ ->]]; [constructor | lra].
  - apply mean_nonpositive_on_support; [apply data_is_probability|]. intros z supported.
    apply Rle_trans with (2 := IH), iid_mean_le; [apply data_is_probability|]. intros rest _.
    pose proof (Forall_cons z supported (l := rest)).
    destruct (indicator_cases (~ Forall (in_support (data P)) rest)) as [[? ->] | [? ->]],
      (indicator_cases (~ Forall (in_support (data P)) (z :: rest))) as [[? ->] | [? ->]]; tauto || lra.
Qed.

Lemma weighted_value_le_mean {A} (mu : law A) f : (forall w a, In (w, a) mu -> 0 <= w * f a) ->
  0 <= mean mu f /\ forall w a, In (w, a) mu -> w * f a <= mean mu f.
Proof.
  intros terms. induction mu as [|[v b] mu IH]; simpl in *; [split; [lra | tauto]|].
  destruct IH as [? below]; [auto|]. assert (0 <= v * f b) by auto. split; [lra|].
  intros w a [[= <- <-] | member]; [|apply below in member]; lra.
Qed.

(** A function that is at most 1, and has mean 1, is 1 on the support. *)
Lemma average_is_1_on_support {A} (mu : law A) f sample : is_probability mu -> (forall a, f a <= 1) ->
  mean mu f = 1 -> Forall (in_support mu) sample -> 0 < length sample -> average sample f = 1.
Proof.
  intros is_law bounded full supported ?.
  destruct (weighted_value_le_mean mu (fun a => -1 * f a + 1)) as [_ below].
  { intros w a member. apply is_law in member. specialize (bounded a). nra. }
  rewrite mean_affine, full in below by exact is_law.
  unfold average. replace (fold_right _ 0 sample) with (INR (length sample)); [field; lra|].
  clear - supported below bounded. induction supported as [|a rest (w & member & ?) _ IH]; [reflexivity|].
  cbn [length fold_right]. rewrite S_INR, IH. apply below in member. specialize (bounded a). nra.
Qed.
