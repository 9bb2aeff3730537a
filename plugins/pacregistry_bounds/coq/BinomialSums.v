(** Sums against a row of binomial coefficients: linearity, monotonicity, absorption and Pascal's rule. *)

From Coq Require Import Reals Lia.
From PacBayes Require Import Validity.

(** The sum of n! / (i! j!) g(i, j) over i + j = n. *)
Definition binomial_sum (n : nat) (g : nat -> nat -> R) : R :=
  sum_f_R0 (fun k => Binomial.C n k * g k (n - k)%nat) n.

Lemma binomial_sum_le n f g :
  (forall i j, (i + j = n)%nat -> f i j <= g i j) -> binomial_sum n f <= binomial_sum n g.
Proof.
  intros below. apply sum_Rle. intros k ?. apply Rmult_le_compat_l; [|apply below; lia].
  left. apply Rdiv_lt_0_compat; [|apply Rmult_lt_0_compat]; apply INR_fact_lt_0.
Qed.

Lemma binomial_sum_ext n f g :
  (forall i j, (i + j = n)%nat -> f i j = g i j) -> binomial_sum n f = binomial_sum n g.
Proof. intros same. apply sum_eq. intros k ?. rewrite same by lia. reflexivity. Qed.

Lemma binomial_sum_plus n f g :
  binomial_sum n (fun i j => f i j + g i j) = binomial_sum n f + binomial_sum n g.
Proof. unfold binomial_sum. rewrite <- plus_sum. apply sum_eq. intros. ring. Qed.

Lemma binomial_sum_scale n c g : binomial_sum n (fun i j => c * g i j) = c * binomial_sum n g.
Proof. unfold binomial_sum. rewrite scal_sum. apply sum_eq. intros. ring. Qed.

Lemma binomial_sum_0 g : binomial_sum 0 g = g O O.
Proof. unfold binomial_sum, Binomial.C. simpl. field. Qed.

Lemma binomial_sum_absorbs_first n g :
  binomial_sum (S n) (fun i j => i * g i j) = S n * binomial_sum n (fun i j => g (S i) j).
Proof.
  unfold binomial_sum. rewrite decomp_sum, scal_sum by lia.
  rewrite Rmult_0_l, Rmult_0_r, Rplus_0_l. apply sum_eq. intros k _.
  unfold Binomial.C. rewrite Nat.sub_succ, !fact_simpl, !mult_INR.
  field. auto using INR_fact_neq_0, not_0_INR.
Qed.

Lemma binomial_sum_absorbs_second n g :
  binomial_sum (S n) (fun i j => j * g i j) = S n * binomial_sum n (fun i j => g i (S j)).
Proof.
  unfold binomial_sum. rewrite tech5, Nat.sub_diag, scal_sum.
  rewrite Rmult_0_l, Rmult_0_r, Rplus_0_r. apply sum_eq. intros k ?.
  unfold Binomial.C. rewrite Nat.sub_succ_l, !fact_simpl, !mult_INR by assumption.
  field. auto using INR_fact_neq_0, not_0_INR.
Qed.

(** Pascal's rule, as the sum of the two absorptions. *)
Lemma binomial_sum_pascal n g :
  binomial_sum (S n) g = binomial_sum n (fun i j => g (S i) j + g i (S j)).
Proof.
  apply Rmult_eq_reg_l with (S n); [|apply not_0_INR; lia].
  rewrite binomial_sum_plus, Rmult_plus_distr_l, <- binomial_sum_absorbs_first.
  rewrite <- binomial_sum_absorbs_second, <- binomial_sum_plus, <- binomial_sum_scale.
  apply binomial_sum_ext. intros i j <-. rewrite plus_INR. ring.
Qed.
