(** Means under a posterior, and the two risks.

    Both risks are means of the loss, so they lie between 0 and any ceiling on it. *)

From Coq Require Import Reals.
From PacBayes Require Import Validity Expectation.

Lemma posterior_mean_plus {P} (rho : posterior P) f g :
  posterior_mean rho (fun h => f h + g h) = posterior_mean rho f + posterior_mean rho g.
Proof. unfold posterior_mean. rewrite <- mean_plus. apply mean_ext. intros. ring. Qed.

Lemma posterior_mean_scale {P} (rho : posterior P) c f :
  posterior_mean rho (fun h => c * f h) = c * posterior_mean rho f.
Proof. unfold posterior_mean. rewrite <- mean_scale. apply mean_ext. intros. ring. Qed.

Lemma posterior_mean_const {P} (rho : posterior P) c : posterior_mean rho (fun _ => c) = c.
Proof.
  transitivity (c * mean (prior P) (density rho)); [|rewrite density_has_mean_one; ring].
  rewrite <- mean_scale. apply mean_ext. intros. ring.
Qed.

Lemma posterior_mean_le {P} (rho : posterior P) f g :
  (forall h, f h <= g h) -> posterior_mean rho f <= posterior_mean rho g.
Proof.
  intros below. apply mean_le; [apply prior_is_probability|].
  intros h. apply Rmult_le_compat_l; [apply density_is_nonnegative | apply below].
Qed.

Lemma posterior_mean_nonnegative {P} (rho : posterior P) f :
  (forall h, 0 <= f h) -> 0 <= posterior_mean rho f.
Proof. intros above. rewrite <- (posterior_mean_const rho 0). apply posterior_mean_le, above. Qed.

Lemma posterior_mean_at_most {P} (rho : posterior P) f B : (forall h, f h <= B) -> posterior_mean rho f <= B.
Proof. intros below. rewrite <- (posterior_mean_const rho B). apply posterior_mean_le, below. Qed.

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

Lemma unit_loss_range {P} h : loss_at_most 1 P -> forall z, 0 <= loss P h z <= 1.
Proof. intros bounded z. split; [apply loss_is_nonnegative | apply bounded]. Qed.

(** For a predictor's loss f, this is its true risk minus its empirical risk. *)
Definition sample_deviation {A} (mu : law A) (f : A -> R) (sample : list A) : R :=
  mean mu f - average sample f.

Lemma posterior_mean_of_deviation {P} (rho : posterior P) sample :
  posterior_mean rho (fun h => sample_deviation (data P) (loss P h) sample) =
  true_risk rho - empirical_risk rho sample.
Proof.
  unfold true_risk, empirical_risk, posterior_mean, sample_deviation.
  induction (prior P) as [|[w h] rest IH]; simpl; [|rewrite IH]; ring.
Qed.
