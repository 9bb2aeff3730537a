(** An upper bound on xi with the right leading term: xi(n) <= sqrt (pi n / 2) + 4 / 5. The proof is derived.

    Successive terms of xi(n) have the ratios 1 - i / n. Those of the binomial coefficients in row 4 n - 1,
    from its middle, are (2 n - i) / (2 n + i), which is larger by a factor of at least 1 + i^2 / (2 n^2).
    So half that row, which Wallis's inequality bounds, is at least the sum of the terms of xi(n) with the
    weights 1 + j (j - 1) (2 j - 1) / (12 n^2). That sum telescopes to (1 - 5 / (12 n)) xi(n) + 1 / 3
    + 1 / (2 n). This settles n >= 25, and the smaller n are computed. *)

From Coq Require Import Reals Lra Lia.
From PacBayes Require Import Validity Definitions Elementary Xi Wallis.

(** The sum over l <= b of C(a + b, l) / C(a + b, b), by Horner's rule. *)
Fixpoint binomial_tail_ratio (a : R) (b : nat) : R :=
  match b with O => 1 | S k => 1 + (k + 1) / (a + 1) * binomial_tail_ratio (a + 1) k end.

Lemma binomial_tail_ratio_ge_1 b : forall a, 0 <= a -> 1 <= binomial_tail_ratio a b.
Proof.
  induction b as [|b IH]; intros a ?; simpl; [lra|]. specialize (IH (a + 1)).
  assert (0 < (b + 1) / (a + 1)) by (pose proof (pos_INR b); apply Rdiv_lt_0_compat; lra). nra.
Qed.

(** Pascal's rule. *)
Lemma binomial_tail_ratio_next_row (b : nat) : forall a, 0 <= a ->
  binomial_tail_ratio (a + 1) b = (a + 1) / (a + b + 1) * (2 * binomial_tail_ratio a b - 1).
Proof.
  induction b as [|b IH]; intros a ?; [simpl; field; lra|].
  rewrite S_INR. simpl. rewrite (IH (a + 1)) by lra. pose proof (pos_INR b). field. lra.
Qed.

Lemma binomial_half_row (m : nat) : binomial_tail_ratio (m + 1) m = (m + 1) * wallis (S (2 * m)).
Proof.
  induction m as [|m IH]; [unfold wallis; simpl; rewrite sin_PI2; ring|].
  replace (2 * S m)%nat with (S (S (2 * m))) by ring. rewrite wallis_recurrence, !S_INR, mult_INR.
  pose proof (pos_INR m). rewrite binomial_tail_ratio_next_row, S_INR by lra. cbn [binomial_tail_ratio].
  rewrite binomial_tail_ratio_next_row, IH by lra. simpl INR. field. lra.
Qed.

Lemma binomial_half_row_bound (m : nat) : binomial_tail_ratio (m + 1) m ^ 2 <= PI * (2 * m + 3) / 8.
Proof.
  rewrite binomial_half_row. pose proof (pos_INR m). pose proof (wallis_inequality (S (S (2 * m)))) as below.
  apply (Rmult_le_compat_l ((2 * m + 3) / 4)) in below; [|lra].
  eapply Rle_trans; [|eapply Rle_trans; [exact below | lra]].
  rewrite wallis_recurrence, !S_INR, mult_INR. simpl INR. right. field. lra.
Qed.

(** 12 n^2 times the weight of the term i. *)
Definition xi_weight (n i : R) : R := 12 * n ^ 2 + i * (i - 1) * (2 * i - 1).

Lemma xi_weight_step n i : 0 < n -> 0 <= i ->
  (n - i) / n * xi_weight n (i + 1) <= (2 * n - i) / (2 * n + i) * xi_weight n i.
Proof.
  intros. apply Rmult_le_reg_l with (n * (2 * n + i)); [nra|].
  assert (0 <= i ^ 3 * (2 * i ^ 2 + 3 * i + 1 + 6 * n)) by (apply Rmult_le_pos; [apply pow_le|]; nra).
  unfold xi_weight. field_simplify; lra.
Qed.

(** The comparison of the two sums from the term i = n - m on. The left side is the weighted sum. *)
Lemma xi_tail_comparison (n m : nat) : 1 <= n -> forall i, 0 <= i -> i + m = n ->
  n * ((12 * n - 5) * xi_horner n m + 2 * i ^ 2 - 7 * i + 4 * n + 6) <=
  xi_weight n i * binomial_tail_ratio (2 * n - 1 + i) (n + m).
Proof.
  intros ?. induction m as [|m IH]; intros i ? total.
  - simpl in total. replace i with (INR n) by lra.
    apply Rle_trans with (xi_weight n n * 1); [unfold xi_weight; simpl; lra|].
    apply Rmult_le_compat_l; [unfold xi_weight; nra | apply binomial_tail_ratio_ge_1; lra].
  - rewrite S_INR in total. pose proof (pos_INR m). specialize (IH (i + 1) ltac:(lra) ltac:(lra)).
    rewrite Nat.add_succ_r. cbn [xi_horner binomial_tail_ratio]. rewrite plus_INR.
    replace (m + 1) with (n - i) by lra. replace (n + m + 1) with (2 * n - i) by lra.
    replace (2 * n - 1 + i + 1) with (2 * n + i) by ring.
    replace (2 * n - 1 + (i + 1)) with (2 * n + i) in IH by ring.
    pose proof (binomial_tail_ratio_ge_1 (n + m) (2 * n + i) ltac:(lra)).
    set (tail := binomial_tail_ratio _ _) in *.
    apply (Rmult_le_compat_l ((n - i) / n)) in IH; [|left; apply Rdiv_lt_0_compat; lra].
    apply Rle_trans with (xi_weight n i + (n - i) / n * (xi_weight n (i + 1) * tail)).
    + eapply Rle_trans; [|apply Rplus_le_compat_l, IH]. right. unfold xi_weight. field. lra.
    + pose proof (xi_weight_step n i ltac:(lra) ltac:(lra)) as step.
      apply (Rmult_le_compat_r tail) in step; lra.
Qed.

Lemma xi_le_half_row (n m : nat) : (2 * n = S m)%nat ->
  (12 * n - 5) * xi n + 6 <= 8 * n + 12 * n * binomial_tail_ratio (m + 1) m.
Proof.
  intros double. assert (large : 1 <= n) by (apply (le_INR 1); lia).
  assert (half : m + 1 = 2 * n) by (rewrite <- S_INR, <- double, mult_INR; reflexivity).
  pose proof (xi_tail_comparison n n large 0 ltac:(lra) ltac:(lra)) as compared.
  replace (n + n)%nat with (S m) in compared by lia. cbn [binomial_tail_ratio] in compared.
  replace (2 * n - 1 + 0 + 1) with (m + 1) in compared by lra.
  replace ((m + 1) / (m + 1)) with 1 in compared by (field; lra).
  rewrite xi_by_horner by assumption. unfold xi_weight in compared. apply Rmult_le_reg_l with n; lra.
Qed.

(** From the series for pi / 4 = 2 atan (1 / 3) + atan (1 / 7). *)
Lemma PI_to_one_decimal : 3.13 <= PI <= 3.24.
Proof.
  pose proof (PI_2_3_7_ineq 0) as series. unfold tg_alt, PI_2_3_7_tg, Ratan_seq in series.
  simpl in series. lra.
Qed.

Lemma xi_le_asymptotic_for_large (n : nat) : 25 <= n -> xi n <= sqrt (PI * n / 2) + 4 / 5.
Proof.
  intros large. pose proof PI_to_one_decimal as pi_range.
  assert (double : (2 * n = S (2 * n - 1))%nat) by (destruct n; [simpl in large; lra | lia]).
  pose proof (xi_le_half_row _ _ double) as compared. pose proof (binomial_half_row_bound (2 * n - 1)) as row.
  set (tail := binomial_tail_ratio _ _) in *. apply (f_equal INR) in double.
  rewrite S_INR, mult_INR in double. replace (INR (2 * n - 1)) with (2 * n - 1) in row by (simpl in *; lra).
  pose proof (sqrt_pos (PI * n / 2)) as root_sign.
  assert (square : sqrt (PI * n / 2) ^ 2 = PI * n / 2) by (apply pow2_sqrt; clear - large pi_range; nra).
  set (root := sqrt _) in *. clearbody root tail.
  assert (8 * n * tail <= (8 * n + 1) * root).
  { clear - large pi_range row root_sign square. apply le_of_squares; [nra|].
    rewrite !Rpow_mult_distr, square. apply (Rmult_le_compat_l (n ^ 2)) in row; nra. }
  assert (65 * root <= 16 * n + 20).
  { clear - large pi_range square. apply le_of_squares; [lra|]. rewrite Rpow_mult_distr, square. nra. }
  apply Rmult_le_reg_l with (12 * n - 5); lra.
Qed.

(** z^m times [xi_horner z m], as an integer that Coq can compute. *)
Fixpoint xi_numerator (z : Z) (m : nat) : Z :=
  match m with O => 1 | S k => z ^ Z.of_nat m + Z.of_nat m * xi_numerator z k end.

Lemma xi_horner_by_integers z m :
  0 < IZR z -> xi_horner (IZR z) m = IZR (xi_numerator z m) / IZR (z ^ Z.of_nat m).
Proof.
  intros. induction m as [|m IH]; [simpl; field|]. cbn [xi_horner xi_numerator].
  rewrite IH, plus_IZR, mult_IZR, <- !pow_IZR, <- INR_IZR_INZ, S_INR. simpl.
  field. split; [apply pow_nonzero|]; lra.
Qed.

(** The 24 cases are computed on integers, after clearing the denominators. *)
Lemma xi_squared_for_small (n : nat) : (1 <= n < 25)%nat -> (xi_horner n n - 4 / 5) ^ 2 <= 3.13 * n / 2.
Proof.
  intros small. rewrite INR_IZR_INZ, xi_horner_by_integers by (apply IZR_lt; lia).
  set (z := Z.of_nat n). set (top := xi_numerator z n). set (bottom := (z ^ z)%Z).
  assert (computed : (0 < bottom /\ 8 * (5 * top - 4 * bottom) ^ 2 <= 313 * z * bottom ^ 2)%Z).
  { destruct n as [|n]; [lia|]. do 24 (destruct n as [|n]; [vm_compute; split; congruence|]). lia. }
  clearbody top bottom z. destruct computed as [positive%IZR_lt below%IZR_le].
  rewrite !Z.pow_2_r, !mult_IZR, minus_IZR, !mult_IZR in below.
  apply Rmult_le_reg_l with (IZR bottom ^ 2); [nra|]. field_simplify; lra.
Qed.

Fact xi_le_asymptotic (n : nat) : 1 <= n -> xi n <= sqrt (PI * n / 2) + 4 / 5.
Proof.
  intros. destruct (Rle_or_lt 25 n); [apply xi_le_asymptotic_for_large; assumption|].
  assert (small : (1 <= n < 25)%nat) by (split; [apply INR_le | apply INR_lt]; simpl; lra).
  apply xi_squared_for_small in small. rewrite <- xi_by_horner in small by assumption.
  enough (xi n - 4 / 5 <= sqrt (PI * n / 2)) by lra. pose proof PI_to_one_decimal.
  apply le_sqrt_of_square. nra.
Qed.
