(** floor and ceil: their distance from the argument, and their value at a whole number. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions.

Fact floor_le_argument u : floor u <= u.
Proof. apply base_Int_part. Qed.

Fact floor_gt_argument u : u - 1 < floor u.
Proof. unfold floor. pose proof (base_Int_part u). lra. Qed.

Fact ceil_ge_argument u : u <= ceil u.
Proof. unfold ceil. pose proof (floor_le_argument (- u)). lra. Qed.

Fact ceil_lt_argument u : ceil u < u + 1.
Proof. unfold ceil. pose proof (floor_gt_argument (- u)). lra. Qed.

Lemma whole_le_floor k u : IZR k <= u -> IZR k <= floor u.
Proof.
  intros below. pose proof (floor_gt_argument u) as above. unfold floor in *.
  apply IZR_le, Zlt_succ_le, lt_IZR. rewrite succ_IZR. lra.
Qed.

Fact floor_ge_1 u : 1 <= u -> 1 <= floor u.
Proof. apply whole_le_floor. Qed.

Fact floor_nonnegative u : 0 <= u -> 0 <= floor u.
Proof. apply whole_le_floor. Qed.

Fact floor_le_floor u v : u <= v -> floor u <= floor v.
Proof. intros. apply whole_le_floor. fold (floor u). pose proof (floor_le_argument u). lra. Qed.

Fact ceil_le_ceil u v : u <= v -> ceil u <= ceil v.
Proof. intros. apply Ropp_le_contravar, floor_le_floor. lra. Qed.

Fact ceil_ge_1 u : 0 < u -> 1 <= ceil u.
Proof.
  intros positive. pose proof (ceil_ge_argument u) as above. unfold ceil, floor in *. rewrite <- opp_IZR in *.
  apply IZR_le, (Zlt_le_succ 0), lt_IZR. lra.
Qed.

Definition is_whole (u : R) : Prop := exists k, u = IZR k.

Lemma floor_zero : floor 0 = 0.
Proof. apply Rle_antisym; [apply floor_le_argument | apply floor_nonnegative; lra]. Qed.

Lemma ceil_zero : ceil 0 = 0.
Proof. unfold ceil. rewrite Ropp_0, floor_zero. lra. Qed.

Lemma floor_shift_le u k : floor u + IZR k <= floor (u + IZR k).
Proof.
  pose proof (floor_le_argument u). unfold floor at 1. rewrite <- plus_IZR.
  apply whole_le_floor. rewrite plus_IZR. fold (floor u). lra.
Qed.

Lemma floor_shift u k : is_whole k -> floor (u + k) = floor u + k.
Proof.
  intros [j ->]. pose proof (floor_shift_le u j). pose proof (floor_shift_le (u + IZR j) (- j)) as back.
  rewrite opp_IZR in back. replace (u + IZR j + - IZR j) with u in back by ring. lra.
Qed.

Lemma ceil_shift u k : is_whole k -> ceil (u + k) = ceil u + k.
Proof.
  intros [j ->]. unfold ceil. rewrite Ropp_plus_distr, floor_shift; [lra|].
  exists (- j)%Z. symmetry. apply opp_IZR.
Qed.

(** Shows that a polynomial in n, floors and ceilings is whole, by moving IZR to the outside. *)
Ltac whole_number :=
  unfold ceil, floor; rewrite ?INR_IZR_INZ;
  repeat rewrite <- ?opp_IZR, ?pow_IZR, <- ?mult_IZR, <- ?plus_IZR, <- ?minus_IZR;
  eexists; reflexivity.
