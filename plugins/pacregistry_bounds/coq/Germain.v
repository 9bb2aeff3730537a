(** Germain, Lacasse, Laviolette, Marchand and Roy 2015, Thm 20: the kl bound with the exact moment xi(n).

    For p >= x, kl(x, p) is the supremum of Catoni's comparators. It is infinite at p = 1, so the comparator
    theorem is applied to the maximum of finitely many of them. Each turns the binomial likelihood of p into
    that of a tilted parameter, which is at most the likelihood of k / n. By Cauchy's identity these maximum
    likelihoods add up to xi(n). That does not depend on the finite family, so Catoni's bound holds at all
    temperatures at once, and its infimum is the inverse of kl. *)

From Coq Require Import Reals List Lra.
From PacBayes Require Import Validity Definitions Elementary Risks Confidence UnionBounds Divergence.
From PacBayes Require Import CatoniFunction KlInverse BinomialSums Xi Jensen Comparator Catoni.

(** From t <= exp (t - 1) at t = n q / k. *)
Lemma pow_le_at_frequency (k : nat) n q : 0 < n -> 0 <= q -> q ^ k <= (k / n) ^ k * exp (n * q - k).
Proof.
  intros. destruct (Nat.eq_0_gt_0_cases k) as [-> | positive].
  - simpl. pose proof (exp_ge_tangent (n * q - 0)). nra.
  - apply lt_0_INR in positive. replace (n * q - k) with (k * (n * q / k - 1)) by (field; lra).
    rewrite exp_of_multiple, <- Rpow_mult_distr. apply pow_incr. split; [assumption|].
    replace q with (k / n * (1 + (n * q / k - 1))) at 1 by (field; lra).
    apply Rmult_le_compat_l; [left; apply Rdiv_lt_0_compat; assumption | apply exp_ge_tangent].
Qed.

Lemma binomial_maximum_likelihood (i j : nat) n q r : 0 < n -> i + j = n -> 0 <= q -> 0 <= r -> q + r = 1 ->
  q ^ i * r ^ j <= (i / n) ^ i * (j / n) ^ j.
Proof.
  intros. apply Rle_trans with ((i / n) ^ i * exp (n * q - i) * ((j / n) ^ j * exp (n * r - j))).
  - apply Rmult_le_compat; auto using pow_le, pow_le_at_frequency.
  - replace (n * r - j) with (- (n * q - i)) by nra. rewrite exp_Ropp. right. field. apply exp_neq_0.
Qed.

Lemma catoni_tilted_likelihood C (i j : nat) n p : 0 < n -> i + j = n -> 0 <= p <= 1 ->
  p ^ i * (1 - p) ^ j * exp (n * catoni_comparator C (i / n) p) <= (i / n) ^ i * (j / n) ^ j.
Proof.
  intros ? total range. pose proof (bernoulli_laplace_positive C p range). unfold catoni_comparator.
  set (laplace := 1 - p * (1 - exp (- C))) in *.
  replace (n * (- ln laplace - C * (i / n))) with (i * (- C + - ln laplace) + j * - ln laplace)
    by (rewrite <- total; field; lra).
  rewrite exp_plus, !exp_of_multiple.
  apply Rle_trans with ((p * exp (- C + - ln laplace)) ^ i * ((1 - p) * exp (- ln laplace)) ^ j).
  - rewrite !Rpow_mult_distr. lra.
  - apply binomial_maximum_likelihood; try assumption.
    1, 2: apply Rmult_le_pos; [lra | left; apply exp_pos].
    rewrite exp_plus, (exp_Ropp (ln laplace)), exp_ln by assumption. unfold laplace in *. field. lra.
Qed.

(** The largest of Catoni's comparators at the temperatures in the family and at 0. *)
Fixpoint catoni_envelope (family : list R) (x p : R) : R :=
  match family with
  | nil => catoni_comparator 0 x p
  | C :: rest => Rmax (catoni_comparator C x p) (catoni_envelope rest x p)
  end.

Lemma catoni_envelope_is_above family C x p :
  In C family -> catoni_comparator C x p <= catoni_envelope family x p.
Proof.
  induction family as [|first rest IH]; [contradiction|].
  intros [-> | member]; apply Rmax_Rle; [left; lra | right; auto].
Qed.

Lemma catoni_envelope_is_attained family x p :
  exists C, catoni_envelope family x p = catoni_comparator C x p.
Proof. induction family as [|C rest IH]; simpl; [|apply Rmax_case]; eauto. Qed.

Lemma maximum_is_jointly_convex f g :
  jointly_convex f -> jointly_convex g -> jointly_convex (fun x p => Rmax (f x p) (g x p)).
Proof.
  intros first second t x p x' p' ? ? ? ? ?. apply Rmax_lub.
  - eapply Rle_trans; [apply first; assumption|].
    apply Rplus_le_compat; apply Rmult_le_compat_l; apply Rmax_l || lra.
  - eapply Rle_trans; [apply second; assumption|].
    apply Rplus_le_compat; apply Rmult_le_compat_l; apply Rmax_r || lra.
Qed.

Lemma catoni_envelope_is_convex family : jointly_convex (catoni_envelope family).
Proof.
  induction family as [|C rest IH]; [apply catoni_comparator_is_convex|].
  exact (maximum_is_jointly_convex _ _ (catoni_comparator_is_convex C) IH).
Qed.

Lemma catoni_envelope_moment family (n : nat) p : 1 <= n -> 0 <= p <= 1 ->
  binomial_sum n (fun i j => p ^ i * (1 - p) ^ j * exp (n * catoni_envelope family (i / n) p)) <= xi n.
Proof.
  intros. rewrite xi_as_binomial_sum by assumption. apply binomial_sum_le. intros i j total.
  destruct (catoni_envelope_is_attained family (i / n) p) as [C ->].
  apply catoni_tilted_likelihood; [lra | rewrite <- total, plus_INR; reflexivity | assumption].
Qed.

Lemma catoni_at_all_temperatures (n : nat) delta : 1 <= n -> 0 < delta ->
  valid (loss_at_most 1) n delta (fun P sample =>
    forall C, comparator_holds (catoni_comparator C) (fun u => (u + ln (xi n / delta)) / n) P sample).
Proof.
  intros large ? P bounded. pose proof (xi_ge_2 n large).
  apply confidence_from_finite_families. intros family. eapply weakening; [|apply Rle_refl|].
  - apply (comparator_bound (catoni_envelope family) n delta (xi n)); try (assumption || lra).
    + apply catoni_envelope_is_convex.
    + intros p. apply catoni_envelope_moment, large.
  - intros sample _ compared. apply Forall_forall. intros C member rho u divergence.
    eapply Rle_trans; [apply catoni_envelope_is_above, member | apply compared, divergence].
Qed.

Theorem germain (n : nat) (delta : R) : 1 <= n -> 0 < delta <= 1 ->
  valid (loss_at_most 1) n delta
    (holds_above (fun t => t * ln t) (fun x d => klinv x ((d + ln (xi n / delta)) / n))).
Proof.
  intros large [positive _] P bounded.
  apply (weakening (catoni_at_all_temperatures n delta large positive P bounded)); [lra|].
  intros sample _ compared rho u divergence. apply le_klinv_of_catoni_function.
  - auto using empirical_risk_nonnegative, empirical_risk_at_most.
  - apply Rle_trans with (2 := compared 0 rho u divergence). rewrite catoni_comparator_at_0. lra.
  - apply true_risk_at_most, bounded.
  - intros C ?. apply le_catoni_function_iff; [assumption | | apply compared, divergence].
    auto using true_risk_nonnegative, true_risk_at_most.
Qed.
