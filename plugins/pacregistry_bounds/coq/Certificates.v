(** The steps that an exported proof of an inequality is made of: signs of sums and products, and cases. *)

From Coq Require Import Reals Lra Lia.
From PacBayes Require Import Validity Definitions.

Lemma zero_is_nonnegative : 0 <= 0.
Proof. lra. Qed.

Lemma positive_number (k : positive) : 0 < IZR (Zpos k).
Proof. apply IZR_lt. reflexivity. Qed.

Lemma nonnegative_of_positive {u} : 0 < u -> 0 <= u.
Proof. apply Rlt_le. Qed.

Lemma nonnegative_square u : 0 <= u ^ 2.
Proof. apply pow2_ge_0. Qed.

Lemma nonnegative_sum {u v} : 0 <= u -> 0 <= v -> 0 <= u + v.
Proof. lra. Qed.

Lemma positive_sum {u v} : 0 < u -> 0 <= v -> 0 < u + v.
Proof. lra. Qed.

Lemma nonnegative_product {u v} : 0 <= u -> 0 <= v -> 0 <= u * v.
Proof. apply Rmult_le_pos. Qed.

Lemma positive_product {u v} : 0 < u -> 0 < v -> 0 < u * v.
Proof. apply Rmult_lt_0_compat. Qed.

Lemma nonnegative_power {u} k : 0 <= u -> 0 <= u ^ k.
Proof. apply pow_le. Qed.

Lemma positive_power {u} k : 0 < u -> 0 < u ^ k.
Proof. apply pow_lt. Qed.

Lemma positive_inverse {u} : 0 < u -> 0 < / u.
Proof. apply Rinv_0_lt_compat. Qed.

Lemma nonnegative_by {certificate} : 0 <= certificate -> forall u, u = certificate -> 0 <= u.
Proof. intros. lra. Qed.

Lemma positive_by {certificate} : 0 < certificate -> forall u, u = certificate -> 0 < u.
Proof. intros. lra. Qed.

(** The side conditions that [field] leaves, from the signs of the denominators' factors. *)
Ltac nonzero := repeat split; lra.

Lemma nonzero_above {u v} : v < u -> u <> v.
Proof. lra. Qed.

Lemma nonzero_below {u v} : u < v -> u <> v.
Proof. lra. Qed.

Lemma nonnegative_gap {u v gap} : u <= v -> v - u = gap -> 0 <= gap.
Proof. lra. Qed.

Lemma positive_gap {u v gap} : u < v -> v - u = gap -> 0 < gap.
Proof. lra. Qed.

Lemma le_by_gap {u v gap} : v - u = gap -> 0 <= gap -> u <= v.
Proof. lra. Qed.

Lemma lt_by_gap {u v gap} : v - u = gap -> 0 < gap -> u < v.
Proof. lra. Qed.

Lemma le_by_chain {u v w} : u <= v -> v <= w -> u <= w.
Proof. lra. Qed.

Lemma order_cases u v (claim : Prop) : (u <= v -> claim) -> (v < u -> claim) -> claim.
Proof. destruct (Rle_or_lt u v); auto. Qed.

Lemma min_cases {u v} (claim : R -> Prop) : claim u -> claim v -> claim (Rmin u v).
Proof. apply Rmin_case. Qed.

Lemma size_cases (n : nat) (k next : Z) : next = (k + 1)%Z ->
  forall claim : Prop, (n <= IZR k -> claim) -> (IZR next <= n -> claim) -> claim.
Proof.
  rewrite INR_IZR_INZ. intros successor claim small large.
  destruct (Z_le_gt_dec (Z.of_nat n) k); [apply small | apply large]; apply IZR_le; lia.
Qed.

Lemma least_size_cases (n : nat) (k next : Z) : next = (k + 1)%Z -> IZR k <= n ->
  forall claim : Prop, (INR n = IZR k -> claim) -> (IZR next <= n -> claim) -> claim.
Proof.
  intros successor least claim exactly beyond.
  apply (size_cases n k next successor); [intros; apply exactly; lra | exact beyond].
Qed.

Lemma no_such_size {u v} {claim : Prop} : u <= v -> v < u -> claim.
Proof. intros. exfalso. lra. Qed.
