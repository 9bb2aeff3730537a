(** Every partial sum of 1/j^2 is at most pi^2/6.

    Write Q(x) for the sum of 1/(j + x)^2 over j >= 0. Its even and odd terms give
    Q(x) = (Q(x/2) + Q((x + 1)/2)) / 4, and (pi / sin(pi x))^2 obeys the same doubling formula. By induction
    on the number of terms, Q(x) + Q(1 - x) <= (pi / sin(pi x))^2 for x in (0, 1). So Q(1/2) <= pi^2/2, and
    the doubling formula at x = 1 gives Q(1) <= pi^2/6. *)

From Coq Require Import Reals Lra Lia.
From PacBayes Require Import Validity.

Definition inverse_squares (x : R) (last : nat) : R := sum_f_R0 (fun j => 1 / (j + x) ^ 2) last.

Lemma inverse_squares_doubling x last : 0 < x ->
  inverse_squares x (S (2 * last)) = (inverse_squares (x / 2) last + inverse_squares ((x + 1) / 2) last) / 4.
Proof.
  intros. unfold inverse_squares. induction last as [|last IH]; [simpl; field; lra|].
  replace (2 * S last)%nat with (S (S (2 * last))) by lia.
  rewrite tech5, tech5, IH, !tech5, !S_INR, mult_INR. pose proof (pos_INR last). simpl INR. field. lra.
Qed.

Lemma inverse_squares_step x last : 0 < x ->
  inverse_squares x (S last) <= (inverse_squares (x / 2) last + inverse_squares ((x + 1) / 2) last) / 4.
Proof.
  intros. rewrite <- inverse_squares_doubling by assumption. apply Rge_le, growing_prop; [|lia].
  intros j. unfold inverse_squares. rewrite tech5. pose proof (pos_INR (S j)).
  assert (0 < 1 / (S j + x) ^ 2) by (apply Rdiv_lt_0_compat, pow_lt; lra). lra.
Qed.

Definition cosecant_squared (x : R) : R := (PI / sin (PI * x)) ^ 2.

Lemma sin_of_share_positive x : 0 < x < 1 -> 0 < sin (PI * x).
Proof. intros. pose proof PI_RGT_0. apply sin_gt_0; nra. Qed.

Lemma cosecant_squared_doubling x : 0 < x < 1 ->
  cosecant_squared x = (cosecant_squared (x / 2) + cosecant_squared ((1 - x) / 2)) / 4.
Proof.
  intros. unfold cosecant_squared.
  assert (0 < sin (PI * (x / 2))) by (apply sin_of_share_positive; lra).
  assert (cosine : 0 < sin (PI * ((1 - x) / 2))) by (apply sin_of_share_positive; lra).
  replace (PI * ((1 - x) / 2)) with (PI / 2 - PI * (x / 2)) in * by field.
  replace (PI * x) with (2 * (PI * (x / 2))) by field. rewrite sin_2a, sin_shift in *.
  rewrite <- (Rmult_1_r (_ ^ 2)), <- (sin2_cos2 (PI * (x / 2))) at 1. unfold Rsqr. field. lra.
Qed.

(** From sin u <= u. *)
Lemma inverse_square_le_cosecant x : 0 < x < 1 -> (1 / x) ^ 2 <= cosecant_squared x.
Proof.
  intros range. pose proof (sin_of_share_positive x range). pose proof PI_RGT_0.
  assert (sin (PI * x) < PI * x) by (apply sin_lt_x; nra).
  apply pow_incr. split; [apply Rle_mult_inv_pos; lra|].
  apply Rmult_le_reg_r with (x * sin (PI * x)); [nra|]. field_simplify; lra.
Qed.

Lemma inverse_squares_le_cosecant last : forall x, 0 < x < 1 ->
  inverse_squares x last + inverse_squares (1 - x) last <= cosecant_squared x.
Proof.
  induction last as [|last IH]; intros x range; rewrite cosecant_squared_doubling by assumption.
  - apply Rle_trans with (((1 / (x / 2)) ^ 2 + (1 / ((1 - x) / 2)) ^ 2) / 4).
    + right. unfold inverse_squares. simpl. field. lra.
    + pose proof (inverse_square_le_cosecant (x / 2)).
      pose proof (inverse_square_le_cosecant ((1 - x) / 2)). lra.
  - pose proof (inverse_squares_step x last) as near. pose proof (inverse_squares_step (1 - x) last) as far.
    replace ((x + 1) / 2) with (1 - (1 - x) / 2) in near by field.
    replace ((1 - x + 1) / 2) with (1 - x / 2) in far by field.
    pose proof (IH (x / 2)). pose proof (IH ((1 - x) / 2)). lra.
Qed.

Lemma inverse_squares_at_half last : inverse_squares (1 / 2) last <= PI ^ 2 / 2.
Proof.
  pose proof (inverse_squares_le_cosecant last (1 / 2)) as both. unfold cosecant_squared in both.
  replace (1 - 1 / 2) with (1 / 2) in both by field. replace (PI * (1 / 2)) with (PI / 2) in both by field.
  rewrite sin_PI2 in both. lra.
Qed.

Lemma inverse_squares_at_one last : inverse_squares 1 last <= PI ^ 2 / 6.
Proof.
  induction last as [|last IH].
  - unfold inverse_squares. simpl. rewrite Rplus_0_l. pose proof PI2_3_2. nra.
  - pose proof (inverse_squares_step 1 last) as step. replace ((1 + 1) / 2) with 1 in step by field.
    pose proof (inverse_squares_at_half last). lra.
Qed.
