(** The general comparator theorem, for losses in [0, 1].

    Let Delta be jointly convex, and let M bound the mean of exp (n Delta(k / n, p)) for a binomial count k,
    at every p. By the reduction to Bernoulli losses, M bounds that moment for every predictor. Markov's
    inequality under the prior and the change of measure then bound the posterior mean of Delta, and Jensen's
    inequality moves that mean inside Delta. *)

From Coq Require Import Reals List Lra.
From PacBayes Require Import Validity Expectation Confidence Risks Elementary Divergence Jensen Bernoulli.

(** From the tangent at the mixture. *)
Lemma exp_below_chord t u v : 0 <= t <= 1 -> exp (t * u + (1 - t) * v) <= t * exp u + (1 - t) * exp v.
Proof.
  intros. set (m := t * u + (1 - t) * v).
  assert (tangent : forall w, exp m * (1 + (w - m)) <= exp w).
  { intros w. replace w with (m + (w - m)) at 2 by ring. rewrite exp_plus.
    apply Rmult_le_compat_l; [left; apply exp_pos | apply exp_ge_tangent]. }
  apply Rle_trans with (t * (exp m * (1 + (u - m))) + (1 - t) * (exp m * (1 + (v - m)))); [unfold m; lra|].
  apply Rplus_le_compat; apply Rmult_le_compat_l; trivial; lra.
Qed.

Lemma fraction_in_unit_interval s total : 0 <= s <= total -> 0 <= s / total <= 1.
Proof.
  intros. destruct (Req_dec total 0); [replace s with 0; lra|].
  assert (s = s / total * total) by (field; assumption). nra.
Qed.

Lemma unit_loss_range {P} h : loss_at_most 1 P -> forall z, 0 <= loss P h z <= 1.
Proof. intros bounded z. split; [apply loss_is_nonnegative | apply bounded]. Qed.

Lemma unit_loss_mean_range {P} : loss_at_most 1 P -> forall h, 0 <= mean (data P) (loss P h) <= 1.
Proof.
  intros bounded h.
  split; [apply mean_at_least | apply mean_at_most]; auto using data_is_probability, loss_is_nonnegative.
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
  - apply exp_comparator_is_convex; [exact convex | lra | apply unit_loss_mean_range, bounded].
Qed.

(** On this sample, Delta(empirical risk, true risk) <= c(KL) for every posterior. *)
Definition comparator_holds (Delta : R -> R -> R) (c : R -> R) P (sample : list (example P)) : Prop :=
  forall (rho : posterior P) u, divergence_at_most rho (fun t => t * ln t) u ->
  Delta (empirical_risk rho sample) (true_risk rho) <= c u.

Lemma comparator_bound_of_moment P Delta (n : nat) delta M :
  loss_at_most 1 P -> jointly_convex Delta -> 1 <= n -> 0 < delta -> 0 < M ->
  (forall h, iid_mean (data P) n
    (fun sample => exp (n * Delta (average sample (loss P h)) (mean (data P) (loss P h)))) <= M) ->
  with_confidence P n delta (comparator_holds Delta (fun u => (u + ln (M / delta)) / n) P).
Proof.
  intros bounded convex ? ? ? moment.
  set (gap := fun sample h => Delta (average sample (loss P h)) (mean (data P) (loss P h))).
  eapply weakening; [|apply Rle_refl|].
  - apply (markov_under_prior P n delta (fun sample h => exp (n * gap sample h)) M); try assumption.
    intros. left. apply exp_pos.
  - intros sample _ small rho u divergence. apply (donsker_varadhan _ _ divergence) in small.
    apply Rle_trans with (posterior_mean rho (gap sample)).
    + apply jensen_jointly_convex; [exact convex | | apply unit_loss_mean_range, bounded].
      auto using average_nonnegative, average_at_most, loss_is_nonnegative, Rle_0_1.
    + apply Rle_trans with (/ n * posterior_mean rho (fun h => n * gap sample h)).
      * right. unfold posterior_mean. rewrite <- mean_scale. apply mean_ext. intros. field. lra.
      * assert (0 < / n) by (apply Rinv_0_lt_compat; lra). nra.
Qed.

Theorem comparator_bound (Delta : R -> R -> R) (n : nat) (delta M : R) :
  jointly_convex Delta -> 1 <= n -> 0 < delta -> 0 < M ->
  (forall p, 0 <= p <= 1 ->
    sum_f_R0 (fun k => Binomial.C n k * (p ^ k * (1 - p) ^ (n - k) * exp (n * Delta (k / n) p))) n <= M) ->
  valid (loss_at_most 1) n delta (comparator_holds Delta (fun u => (u + ln (M / delta)) / n)).
Proof.
  intros ? ? ? ? moment P bounded. apply comparator_bound_of_moment; try assumption.
  intros h. eapply Rle_trans; [apply comparator_moment; assumption|].
  apply moment, unit_loss_mean_range, bounded.
Qed.
