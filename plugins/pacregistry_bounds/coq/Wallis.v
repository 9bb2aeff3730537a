(** Wallis's integrals W_k, of cos^k over [0, pi / 2]. Primitives stand in for the integrals.

    They decrease, and W_(k+2) = W_k (k + 1) / (k + 2). So (k + 1) W_k W_(k+1) = pi / 2, and the square of
    W_(k+1) is at most pi / (2 (k + 1)), which is Wallis's inequality. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Calculus.

(** The primitive of cos^k that vanishes at 0, from integration by parts. *)
Fixpoint cos_power_primitive (k : nat) (u : R) : R :=
  match k with
  | O => u
  | S O => sin u
  | S (S j) => / (j + 2) * (cos u ^ S j * sin u + (j + 1) * cos_power_primitive j u)
  end.

Definition wallis (k : nat) : R := cos_power_primitive k (PI / 2).

Lemma induction_by_two (property : nat -> Prop) :
  property 0%nat -> property 1%nat -> (forall k, property k -> property (S (S k))) -> forall k, property k.
Proof. intros ? ? ? k. enough (property k /\ property (S k)) by tauto. induction k; intuition. Qed.

Lemma cos_power_primitive_derivative k u : derivable_pt_lim (cos_power_primitive k) u (cos u ^ k).
Proof.
  induction k as [| |k IH] using induction_by_two.
  - apply derivable_pt_lim_id.
  - rewrite pow_1. apply derivable_pt_lim_sin.
  - eapply derivative_is.
    + apply derivable_pt_lim_scal, derivable_pt_lim_plus; [|apply derivable_pt_lim_scal, IH].
      apply derivable_pt_lim_mult; [|apply derivable_pt_lim_sin].
      apply (derivable_pt_lim_comp cos (fun v => v ^ S k)).
      * apply derivable_pt_lim_cos.
      * apply derivable_pt_lim_pow.
    + rewrite S_INR. simpl. pose proof (pos_INR k). pose proof (sin2 u) as pythagoras. unfold Rsqr in *.
      field [pythagoras]. lra.
Qed.

Lemma cos_power_primitive_at_0 k : cos_power_primitive k 0 = 0.
Proof.
  induction k as [| |k IH] using induction_by_two; simpl; [reflexivity | apply sin_0|].
  rewrite IH, sin_0. ring.
Qed.

Lemma wallis_recurrence (k : nat) : wallis (S (S k)) = (k + 1) / (k + 2) * wallis k.
Proof. unfold wallis. simpl. rewrite cos_PI2. lra. Qed.

Lemma wallis_decreases k : wallis (S k) <= wallis k.
Proof.
  set (gap := fun u => cos_power_primitive k u - cos_power_primitive (S k) u).
  enough (grows : gap 0 <= gap (PI / 2)).
  { unfold gap in grows. rewrite !cos_power_primitive_at_0 in grows. unfold wallis. lra. }
  pose proof PI_RGT_0. apply (le_by_derivative gap (fun u => cos u ^ k - cos u ^ S k)); [lra | |]; intros u ?.
  - apply derivable_pt_lim_minus; apply cos_power_primitive_derivative.
  - assert (0 <= cos u ^ k) by (apply pow_le, cos_ge_0; lra). pose proof (COS_bound u). simpl. nra.
Qed.

Lemma wallis_product (k : nat) : (k + 1) * wallis k * wallis (S k) = PI / 2.
Proof.
  induction k as [|k IH]; [unfold wallis; simpl; rewrite sin_PI2; ring|].
  rewrite wallis_recurrence, <- IH, S_INR. pose proof (pos_INR k). field. lra.
Qed.

Lemma wallis_positive k : 0 < wallis k.
Proof.
  induction k as [|k IH]; [exact PI2_RGT_0|].
  apply Rmult_lt_reg_l with ((k + 1) * wallis k); [pose proof (pos_INR k); nra|].
  rewrite wallis_product, Rmult_0_r. exact PI2_RGT_0.
Qed.

Lemma wallis_inequality (k : nat) : (k + 1) * wallis (S k) ^ 2 <= PI / 2.
Proof.
  rewrite <- (wallis_product k). pose proof (wallis_decreases k). pose proof (wallis_positive (S k)).
  rewrite Rmult_assoc. apply Rmult_le_compat_l; [pose proof (pos_INR k); lra | nra].
Qed.
