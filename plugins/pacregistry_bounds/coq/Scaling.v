(** Loss scaling: a bound for a loss in [0, 1] gives one for a loss in [0, s].

    Dividing the loss by s divides both risks by s. The data, the prior and the divergences stay the same. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Expectation Divergence.

(** The problem with its loss divided by s. *)
Definition scaled (P : problem) {s} (positive : 0 < s) : problem := {|
  data := data P;
  prior := prior P;
  loss := fun h z => loss P h z / s;
  data_is_probability := data_is_probability P;
  prior_is_probability := prior_is_probability P;
  loss_is_nonnegative := fun h z =>
    Rmult_le_pos _ _ (loss_is_nonnegative P h z) (Rlt_le _ _ (Rinv_0_lt_compat _ positive)) |}.

(** The same density, as a posterior of that problem. *)
Definition scaled_posterior {P s} (positive : 0 < s) (rho : posterior P) : posterior (scaled P positive) :=
  Build_posterior (scaled P positive) (density rho)
    (density_is_nonnegative P rho) (density_has_mean_one P rho).

Lemma scaled_true_risk {P s} (positive : 0 < s) (rho : posterior P) :
  true_risk (scaled_posterior positive rho) = true_risk rho / s.
Proof.
  unfold true_risk, posterior_mean. simpl. unfold Rdiv. rewrite Rmult_comm, <- mean_scale.
  apply mean_ext. intros h.
  rewrite (mean_ext _ _ (fun z => / s * loss P h z)), mean_scale by (intros; ring). ring.
Qed.

Lemma scaled_empirical_risk {P s} (positive : 0 < s) (rho : posterior P) sample :
  empirical_risk (scaled_posterior positive rho) sample = empirical_risk rho sample / s.
Proof.
  unfold empirical_risk, posterior_mean. simpl. unfold Rdiv. rewrite Rmult_comm, <- mean_scale.
  apply mean_ext. intros h. rewrite !average_as_sum.
  rewrite (sample_sum_affine sample (/ s) 0 (loss P h)) by (intros; ring). unfold Rdiv. simpl. ring.
Qed.

Lemma scaled_loss {P B s} (positive : 0 < s) :
  loss_at_most B P -> B <= s -> loss_at_most 1 (scaled P positive).
Proof.
  intros bounded ? h z. specialize (bounded h z). simpl.
  apply Rmult_le_reg_l with (1 := positive). field_simplify; lra.
Qed.

Lemma unscaled_confidence {P s n delta} {event : list (example P) -> Prop} (positive : 0 < s) :
  with_confidence (scaled P positive) n delta event -> with_confidence P n delta event.
Proof. intros confident. exact confident. Qed.

Lemma unscaled_bound {P s D b} {sample : list (example P)} (positive : 0 < s) :
  holds_above D b (scaled P positive) sample -> holds_above D (fun x d => s * b (x / s) d) P sample.
Proof.
  intros above rho u divergence. specialize (above (scaled_posterior positive rho) u divergence).
  rewrite scaled_true_risk, scaled_empirical_risk in above.
  replace (true_risk rho) with (s * (true_risk rho / s)) by (field; lra). apply Rmult_le_compat_l; lra.
Qed.
