(** The total variation bound (derived).

    The mean of a function into [0, 1] moves by at most the total variation d between prior and posterior.
    The prior does not depend on the sample, so the kl test bound applies to its mean loss. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Identities Elementary Expectation Risks Confidence.
From PacBayes Require Import Divergence ChangeOfMeasure KlInverse Chernoff.

Lemma total_variation_moves_mean {P} {rho : posterior P} {u} f :
  divergence_at_most rho (fun t => Rabs (t - 1) / 2) u -> (forall h, 0 <= f h <= 1) ->
  - u <= posterior_mean rho f - mean (prior P) f <= u.
Proof.
  intros divergence range. pose proof (prior_is_probability P) as is_law.
  assert (signed : forall e, e = 1 \/ e = -1 -> e * posterior_mean rho f <= u + e * mean (prior P) f).
  { intros e sign. set (g h := e * f h + - e / 2).
    assert (moved : posterior_mean rho g <= u + mean (prior P) g).
    { apply (change_of_measure g g divergence). intros h t _. specialize (range h).
      unfold g, Rabs. destruct sign as [-> | ->], (Rcase_abs (t - 1)); nra. }
    unfold g in moved.
    rewrite posterior_mean_plus, posterior_mean_scale, posterior_mean_const, mean_affine in moved; auto.
    lra. }
  pose proof (signed 1). pose proof (signed (-1)). lra.
Qed.

Lemma total_variation_moves_risks {P} {rho : posterior P} {u} sample :
  divergence_at_most rho (fun t => Rabs (t - 1) / 2) u -> loss_at_most 1 P ->
  true_risk rho <= mean (data P) (fun z => mean (prior P) (fun h => loss P h z)) + u /\
  average sample (fun z => mean (prior P) (fun h => loss P h z)) <= empirical_risk rho sample + u.
Proof.
  intros divergence bounded. rewrite average_of_mean, <- mean_swap. unfold true_risk, empirical_risk.
  destruct (total_variation_moves_mean (fun h => mean (data P) (loss P h)) divergence).
  { auto using mean_in_unit_interval, data_is_probability, unit_loss_range. }
  destruct (total_variation_moves_mean (fun h => average sample (loss P h)) divergence).
  { auto using average_in_unit_interval, unit_loss_range. }
  lra.
Qed.

Theorem total_variation (n : nat) (delta : R) : 1 <= n -> 0 < delta <= 1 ->
  valid (loss_at_most 1) n delta
    (holds_above (fun t => Rabs (t - 1) / 2) (fun x d => d + klinv (Rmin 1 (x + d)) (ln (1 / delta) / n))).
Proof.
  intros size confidence P bounded. set (c := ln (1 / delta) / n).
  set (prior_loss z := mean (prior P) (fun h => loss P h z)).
  assert (range : forall z, 0 <= prior_loss z <= 1).
  { intros z. apply mean_in_unit_interval; auto using prior_is_probability, unit_loss_range. }
  assert (level : - n * c = ln delta) by (unfold c; rewrite ln_quotient, ln_1 by lra; field; lra).
  assert (nonnegative : 0 <= c) by (pose proof (ln_le_tangent delta); nra).
  apply (weakening (kl_test_bound P n prior_loss c size nonnegative range)); [rewrite level, exp_ln; lra|].
  intros sample _ test rho u divergence.
  destruct (total_variation_moves_risks sample divergence bounded) as [true_moves empirical_moves].
  fold prior_loss in true_moves, empirical_moves.
  enough (klinv (average sample prior_loss) c <= klinv (Rmin 1 (empirical_risk rho sample + u)) c) by lra.
  apply klinv_le_klinv; [apply average_nonnegative, range | apply Rmin_glb | apply Rmin_l | lra | lra].
  - apply average_in_unit_interval, range.
  - exact empirical_moves.
Qed.
