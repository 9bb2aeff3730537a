(** The range of the risks. Both are means of the loss, so they lie between 0 and any ceiling on it. *)

From Coq Require Import Reals List Lra.
From PacBayes Require Import Validity Expectation.

Lemma posterior_mean_nonnegative {P} (rho : posterior P) f :
  (forall h, 0 <= f h) -> 0 <= posterior_mean rho f.
Proof.
  intros nonnegative. apply mean_at_least; [apply prior_is_probability|].
  intros h. apply Rmult_le_pos; [apply density_is_nonnegative | apply nonnegative].
Qed.

Lemma posterior_mean_at_most {P} (rho : posterior P) f B : (forall h, f h <= B) -> posterior_mean rho f <= B.
Proof.
  intros below. apply Rle_trans with (mean (prior P) (fun h => B * density rho h)).
  - apply mean_le; [apply prior_is_probability|]. intros h. rewrite (Rmult_comm B).
    apply Rmult_le_compat_l; [apply density_is_nonnegative | apply below].
  - rewrite mean_scale, density_has_mean_one. lra.
Qed.

(** The average over an empty sample is 0, so the next two lemmas hold for it too. *)
Lemma average_nonnegative {A} (sample : list A) f : (forall a, 0 <= f a) -> 0 <= average sample f.
Proof.
  intros nonnegative. apply Rmult_le_pos.
  - induction sample as [|a sample IH]; simpl; [|specialize (nonnegative a)]; lra.
  - destruct (pos_INR (length sample)) as [positive | <-].
    + left. apply Rinv_0_lt_compat, positive.
    + rewrite Rinv_0. lra.
Qed.

Lemma average_at_most {A} (sample : list A) f B : 0 <= B -> (forall a, f a <= B) -> average sample f <= B.
Proof.
  intros ? below. unfold average, Rdiv.
  destruct (pos_INR (length sample)) as [positive | <-]; [|rewrite Rinv_0; lra].
  apply Rmult_le_reg_r with (1 := positive). rewrite Rmult_assoc, Rinv_l by lra. clear positive.
  induction sample as [|a sample IH]; cbn [length fold_right].
  - simpl. lra.
  - rewrite S_INR. specialize (below a). lra.
Qed.

Lemma average_of_multiple {A} (sample : list A) c f g :
  (forall a, g a = c * f a) -> average sample g = c * average sample f.
Proof.
  intros multiple. unfold average, Rdiv. rewrite <- Rmult_assoc. f_equal.
  induction sample as [|a sample IH]; simpl; [|rewrite multiple, IH]; ring.
Qed.

Lemma true_risk_nonnegative {P} (rho : posterior P) : 0 <= true_risk rho.
Proof.
  apply posterior_mean_nonnegative. intros h.
  apply mean_at_least; [apply data_is_probability | apply loss_is_nonnegative].
Qed.

Lemma empirical_risk_nonnegative {P} (rho : posterior P) sample : 0 <= empirical_risk rho sample.
Proof. apply posterior_mean_nonnegative. intros h. apply average_nonnegative, loss_is_nonnegative. Qed.

Lemma true_risk_at_most {P B} (rho : posterior P) : loss_at_most B P -> true_risk rho <= B.
Proof.
  intros bounded. apply posterior_mean_at_most. intros h.
  apply mean_at_most; [apply data_is_probability | apply bounded].
Qed.

Lemma empirical_risk_at_most {P B} (rho : posterior P) sample :
  loss_at_most B P -> empirical_risk rho sample <= B.
Proof.
  intros bounded. apply posterior_mean_at_most. intros h. apply average_at_most; [|apply bounded].
  apply Rle_trans with (true_risk rho); [apply true_risk_nonnegative | apply true_risk_at_most, bounded].
Qed.

Lemma loss_at_most_larger {P B B'} : loss_at_most B P -> B <= B' -> loss_at_most B' P.
Proof. intros bounded larger h z. apply Rle_trans with B; [apply bounded | exact larger]. Qed.
