(** The mean under a posterior is linear and monotone. *)

From Coq Require Import Reals.
From PacBayes Require Import Validity Expectation.

Lemma posterior_mean_plus {P} (rho : posterior P) f g :
  posterior_mean rho (fun h => f h + g h) = posterior_mean rho f + posterior_mean rho g.
Proof. unfold posterior_mean. rewrite <- mean_plus. apply mean_ext. intros. ring. Qed.

Lemma posterior_mean_scale {P} (rho : posterior P) c f :
  posterior_mean rho (fun h => c * f h) = c * posterior_mean rho f.
Proof. unfold posterior_mean. rewrite <- mean_scale. apply mean_ext. intros. ring. Qed.

Lemma posterior_mean_minus {P} (rho : posterior P) f g :
  posterior_mean rho (fun h => f h - g h) = posterior_mean rho f - posterior_mean rho g.
Proof.
  apply Rplus_eq_reg_r with (posterior_mean rho g). rewrite <- posterior_mean_plus. ring_simplify.
  apply mean_ext. intros. ring.
Qed.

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
