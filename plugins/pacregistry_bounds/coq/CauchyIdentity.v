(** Cauchy's identity: xi(n) is the sum over k of C(n, k) (k / n)^k (1 - k / n)^(n - k).

    More generally, Abel's sum of C(n, k) (x + k)^k (z - x - k)^(n - k) does not depend on x: it is the sum
    over j <= n of n! z^(n - j) / (n - j)!. Pascal's rule and absorption give a recurrence of order two for
    Abel's sum, which the second sum also satisfies. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions BinomialSums Xi.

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
