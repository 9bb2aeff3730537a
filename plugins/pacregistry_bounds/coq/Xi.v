(** The moment xi(n), the sum over j <= n of t_j = n! / ((n - j)! n^j): its bounds, and its binomial form.

    The terms lie in [0, 1], and j t_j = n (t_j - t_(j+1)), so the sum of j t_j is n. Under these constraints
    the sum of the terms is largest when the first ones are all 1, which gives xi (xi - 1) <= 2 n (derived).
    That implies xi(n) <= 2 sqrt n, which is Lemma 19 of Germain et al. 2015. The proofs go by induction along
    Horner's rule for the sum. *)

From Coq Require Import Reals Lra Lia.
From PacBayes Require Import Validity Definitions Elementary BinomialSums.

(** The sum over j <= m of m! / ((m - j)! z^j), by Horner's rule. *)
Fixpoint xi_horner (z : R) (m : nat) : R :=
  match m with O => 1 | S k => 1 + (k + 1) / z * xi_horner z k end.

Lemma xi_horner_is_sum z m : 0 < z -> sum_f_R0 (fun j => fact m / (fact (m - j) * z ^ j)) m = xi_horner z m.
Proof.
  intros. induction m as [|m IH]; [simpl; field|].
  rewrite decomp_sum by lia. cbn [xi_horner pred]. rewrite <- IH, scal_sum. f_equal.
  - rewrite Nat.sub_0_r. field. apply INR_fact_neq_0.
  - apply sum_eq. intros j _. rewrite Nat.sub_succ, fact_simpl, mult_INR, S_INR. simpl pow.
    field. repeat split; [lra | apply pow_nonzero; lra | apply INR_fact_neq_0].
Qed.

Lemma xi_by_horner (n : nat) : 1 <= n -> xi n = xi_horner n n.
Proof. intros. apply xi_horner_is_sum. lra. Qed.

Lemma xi_horner_ge_1 z m : 0 < z -> 1 <= xi_horner z m.
Proof.
  intros. induction m as [|m IH]; simpl; [lra|].
  assert (0 < (m + 1) / z) by (pose proof (pos_INR m); apply Rdiv_lt_0_compat; lra). nra.
Qed.

(** The right side is twice the sum of the terms, each weighted by its index. *)
Lemma xi_horner_quadratic z (m : nat) : 0 < z -> m <= z ->
  xi_horner z m * (xi_horner z m - 1) <= 2 * (z - (z - m) * xi_horner z m).
Proof.
  intros positive. induction m as [|m IH]; [simpl; lra|]. rewrite S_INR. intros ?. simpl.
  set (h := xi_horner z m) in *. set (r := (m + 1) / z).
  assert (ratio : m + 1 = r * z) by (unfold r; field; lra).
  assert (r_range : 0 <= r <= 1) by (pose proof (pos_INR m); clear IH; nra).
  apply Rle_trans with (r * (h * (h + 1))).
  - assert (0 <= r * (1 - r) * h ^ 2) by (apply Rmult_le_pos; [clear - r_range; nra | apply pow2_ge_0]). lra.
  - apply Rle_trans with (r * (2 * (z - (z - (m + 1)) * h))); [apply Rmult_le_compat_l | rewrite ratio]; lra.
Qed.

Lemma xi_quadratic (n : nat) : 1 <= n -> xi n * (xi n - 1) <= 2 * n.
Proof. intros. rewrite xi_by_horner by assumption. pose proof (xi_horner_quadratic n n). lra. Qed.

Fact xi_ge_2 (n : nat) : 1 <= n -> 2 <= xi n.
Proof.
  intros large. rewrite xi_by_horner by assumption. destruct n as [|m]; [simpl in large; lra|].
  rewrite S_INR in *. simpl. replace ((m + 1) / (m + 1)) with 1 by (field; lra).
  pose proof (xi_horner_ge_1 (m + 1) m). lra.
Qed.

Fact xi_le_twice_root (n : nat) : 1 <= n -> xi n <= 2 * sqrt n.
Proof.
  intros large. pose proof (xi_quadratic n large). pose proof (xi_ge_2 n large).
  apply le_of_squares; [pose proof (sqrt_pos n); lra|]. rewrite Rpow_mult_distr, pow2_sqrt by lra. nra.
Qed.

Fact xi_le_quadratic_root (n : nat) : 1 <= n -> xi n <= 1 / 2 + sqrt (2 * n + 1 / 4).
Proof.
  intros large. pose proof (xi_quadratic n large). enough (xi n - 1 / 2 <= sqrt (2 * n + 1 / 4)) by lra.
  apply le_sqrt_of_square. lra.
Qed.

(** Abel's sum does not depend on x: it is the sum over j <= n of n! z^(n - j) / (n - j)!. Pascal's rule and
    absorption give it a recurrence of order two, which that second sum also satisfies. *)
Definition abel_sum (z : R) (n : nat) (x : R) : R :=
  binomial_sum n (fun i j => (x + i) ^ i * (z - x - i) ^ j).

(** The same sum, with one more factor x + i. *)
Definition raised_abel_sum (z : R) (n : nat) (x : R) : R :=
  binomial_sum n (fun i j => (x + i) ^ S i * (z - x - i) ^ j).

Lemma abel_sum_step z n x :
  abel_sum z (S n) x + raised_abel_sum z n x = z * abel_sum z n x + raised_abel_sum z n (x + 1).
Proof.
  unfold abel_sum, raised_abel_sum. rewrite binomial_sum_pascal, <- binomial_sum_scale, <- !binomial_sum_plus.
  apply binomial_sum_ext. intros i j _. rewrite S_INR.
  replace (x + (i + 1)) with (x + 1 + i) by ring. replace (z - x - (i + 1)) with (z - (x + 1) - i) by ring.
  simpl. ring.
Qed.

Lemma raised_abel_sum_step z n x :
  raised_abel_sum z (S n) x = x * abel_sum z (S n) x + S n * raised_abel_sum z n (x + 1).
Proof.
  transitivity (x * abel_sum z (S n) x + binomial_sum (S n) (fun i j => i * ((x + i) ^ i * (z - x - i) ^ j))).
  - unfold abel_sum. rewrite <- binomial_sum_scale, <- binomial_sum_plus.
    apply binomial_sum_ext. intros. simpl. ring.
  - rewrite binomial_sum_absorbs_first. do 2 f_equal. apply binomial_sum_ext. intros i j _.
    rewrite S_INR. f_equal; f_equal; ring.
Qed.

Lemma abel_sum_recurrence z n x :
  abel_sum z (S (S n)) x =
  (z - x) * abel_sum z (S n) x + (x + 1 + S n) * abel_sum z (S n) (x + 1) - S n * z * abel_sum z n (x + 1).
Proof.
  pose proof (abel_sum_step z (S n) x) as step. rewrite !raised_abel_sum_step in step.
  pose proof (Rmult_eq_compat_l (S n) _ _ (abel_sum_step z n (x + 1))). lra.
Qed.

Lemma abel_sum_by_horner z n : 0 < z -> forall x, abel_sum z n x = z ^ n * xi_horner z n.
Proof.
  intros ?. pose (closed := fun m => forall x, abel_sum z m x = z ^ m * xi_horner z m).
  enough (both : closed n /\ closed (S n)) by apply both.
  induction n as [|n [previous current]]; split; try assumption; intros x.
  - unfold abel_sum. rewrite binomial_sum_0. reflexivity.
  - unfold abel_sum. rewrite binomial_sum_pascal, binomial_sum_0. simpl. field. lra.
  - rewrite abel_sum_recurrence, !current, previous. cbn [xi_horner pow]. rewrite S_INR. field. lra.
Qed.

(** Cauchy's identity, which is Abel's sum at x = 0 and z = n. *)
Lemma xi_as_binomial_sum (n : nat) : 1 <= n -> xi n = binomial_sum n (fun i j => (i / n) ^ i * (j / n) ^ j).
Proof.
  intros. apply Rmult_eq_reg_l with (n ^ n); [|apply pow_nonzero; lra].
  rewrite xi_by_horner, <- (abel_sum_by_horner n n) with (x := 0), <- binomial_sum_scale by lra.
  apply binomial_sum_ext. intros i j total.
  replace (n ^ n) with (n ^ i * n ^ j) by (rewrite <- pow_add, total; reflexivity).
  replace (0 + i) with (n * (i / n)) by (field; lra).
  replace (n - 0 - i) with (n * (j / n)) by (rewrite <- total, plus_INR in *; field; lra).
  rewrite !Rpow_mult_distr. ring.
Qed.
