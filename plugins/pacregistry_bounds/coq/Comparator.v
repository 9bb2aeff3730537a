(** The general comparator theorem, for losses in [0, 1].

    Let Delta be jointly convex, and let M bound the mean of exp (n Delta(k / n, p)) for a binomial count k,
    at every p. By the reduction to Bernoulli losses, M bounds that moment for every predictor. Markov's
    inequality under the prior and the change of measure then bound the posterior mean of Delta, and Jensen's
    inequality moves that mean inside Delta. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Elementary Expectation Risks Confidence Divergence ChangeOfMeasure.
From PacBayes Require Import Jensen Bernoulli.

Lemma fraction_in_unit_interval s total : 0 <= s <= total -> 0 <= s / total <= 1.
Proof.
  intros. destruct (Req_dec total 0); [replace s with 0; lra|].
  assert (s = s / total * total) by (field; assumption). nra.
Qed.

Lemma exp_comparator_is_convex Delta n p : jointly_convex Delta -> 0 < n -> 0 <= p <= 1 ->
  convex_between 0 n (fun s => exp (n * Delta (s / n) p)).
Proof.
  intros convex ? ? t u v ? ? ?. eapply Rle_trans; [apply exp_le_exp | apply exp_below_chord; assumption].
  replace ((t * u + (1 - t) * v) / n) with (t * (u / n) + (1 - t) * (v / n)) by lra.
  replace p with (t * p + (1 - t) * p) at 1 by ring.
  apply Rle_trans with (n * (t * Delta (u / n) p + (1 - t) * Delta (v / n) p)); [|lra].
  apply Rmult_le_compat_l; [lra|]. apply convex; auto using fraction_in_unit_interval.
Qed.

Lemma comparator_moment P Delta (n : nat) h : loss_at_most 1 P -> jointly_convex Delta -> 1 <= n ->
  let p := mean (data P) (loss P h) in
  iid_mean (data P) n (fun sample => exp (n * Delta (average sample (loss P h)) p)) <=
  binomial_mean n p (fun k => exp (n * Delta (k / n) p)).
Proof.
  intros bounded convex ? p. eapply Rle_trans; [|apply bernoulli_reduction].
  - right. apply iid_mean_ext. intros sample <-. reflexivity.
  - apply data_is_probability.
  - apply unit_loss_range, bounded.
  - apply exp_comparator_is_convex; [exact convex | lra|].
    apply mean_in_unit_interval; auto using data_is_probability, unit_loss_range.
Qed.

(** On this sample, Delta(empirical risk, true risk) <= c(KL) for every posterior. *)
Definition comparator_holds (Delta : R -> R -> R) (c : R -> R) P (sample : list (example P)) : Prop :=
  forall (rho : posterior P) u, divergence_at_most rho (fun t => t * ln t) u ->
  Delta (empirical_risk rho sample) (true_risk rho) <= c u.

(** The comparator theorem, from any bound M on the exponential moment of each predictor. *)
Lemma comparator_bound_of_moment P Delta (n : nat) delta M :
  loss_at_most 1 P -> jointly_convex Delta -> 1 <= n -> 0 < delta -> 0 < M ->
  (forall h, iid_mean (data P) n
    (fun sample => exp (n * Delta (average sample (loss P h)) (mean (data P) (loss P h)))) <= M) ->
  with_confidence P n delta (comparator_holds Delta (fun u => (u + ln (M / delta)) / n) P).
Proof.
  intros bounded convex ? confidence positive moment.
  apply (weakening (donsker_varadhan_confidence P n delta _ M confidence positive moment)); [lra|].
  intros sample _ event rho u divergence. specialize (event rho u divergence).
  rewrite posterior_mean_scale in event. eapply Rle_trans.
  - apply jensen_jointly_convex;
      auto using average_in_unit_interval, mean_in_unit_interval, data_is_probability, unit_loss_range.
  - apply Rmult_le_reg_l with n; [lra|]. apply Rle_trans with (1 := event). right. field. lra.
Qed.

(** Germain, Lacasse, Laviolette and Marchand 2009; Begin, Germain, Laviolette and Roy 2016. Here the loss may
    take any value in [0, 1], by the reduction to Bernoulli losses. *)
Theorem comparator_bound (Delta : R -> R -> R) (n : nat) (delta M : R) :
  jointly_convex Delta -> 1 <= n -> 0 < delta -> 0 < M ->
  (forall p, 0 <= p <= 1 ->
    sum_f_R0 (fun k => Binomial.C n k * (p ^ k * (1 - p) ^ (n - k) * exp (n * Delta (k / n) p))) n <= M) ->
  valid (loss_at_most 1) n delta (comparator_holds Delta (fun u => (u + ln (M / delta)) / n)).
Proof.
  intros ? ? ? ? moment P bounded. apply comparator_bound_of_moment; try assumption.
  intros h. eapply Rle_trans; [apply comparator_moment; assumption|].
  apply moment, mean_in_unit_interval; auto using data_is_probability, unit_loss_range.
Qed.
