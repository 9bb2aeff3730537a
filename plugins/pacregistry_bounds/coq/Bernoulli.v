(** The reduction from losses in [0, 1] to Bernoulli losses (Maurer 2004).

    A convex function of a sum of i.i.d. variables in [0, 1] has its largest mean when they are Bernoulli.
    They are replaced one at a time: in each, the function lies below its chord between 0 and 1. *)

From Coq Require Import Reals Lra Lia.
From PacBayes Require Import Validity Expectation BinomialSums.

Definition convex_between (a b : R) (phi : R -> R) : Prop :=
  forall t u v, 0 <= t <= 1 -> a <= u <= b -> a <= v <= b ->
  phi (t * u + (1 - t) * v) <= t * phi u + (1 - t) * phi v.

(** The mean of phi under the binomial law with n trials and success probability p. *)
Definition binomial_mean (n : nat) (p : R) (phi : R -> R) : R :=
  binomial_sum n (fun i j => p ^ i * (1 - p) ^ j * phi i).

Lemma binomial_mean_step n p phi :
  binomial_mean (S n) p phi = p * binomial_mean n p (fun s => phi (1 + s)) + (1 - p) * binomial_mean n p phi.
Proof.
  unfold binomial_mean. rewrite binomial_sum_pascal, <- !binomial_sum_scale, <- binomial_sum_plus.
  apply binomial_sum_ext. intros i j _. rewrite S_INR, (Rplus_comm i). simpl. ring.
Qed.

Lemma convex_between_shift b phi t :
  convex_between 0 (b + 1) phi -> 0 <= t <= 1 -> convex_between 0 b (fun s => phi (t + s)).
Proof.
  intros convex ? w u v ? ? ?.
  replace (t + (w * u + (1 - w) * v)) with (w * (t + u) + (1 - w) * (t + v)) by ring. apply convex; lra.
Qed.

Lemma binomial_mean_below_chord (n : nat) p phi t :
  convex_between 0 (n + 1) phi -> 0 <= p <= 1 -> 0 <= t <= 1 ->
  binomial_mean n p (fun s => phi (t + s)) <=
  t * binomial_mean n p (fun s => phi (1 + s)) + (1 - t) * binomial_mean n p phi.
Proof.
  intros convex ? ?. unfold binomial_mean. rewrite <- !binomial_sum_scale, <- binomial_sum_plus.
  apply binomial_sum_le. intros i j ?.
  assert (0 <= i <= n) by (split; [apply pos_INR | apply le_INR; lia]).
  assert (chord : phi (t + i) <= t * phi (1 + i) + (1 - t) * phi i).
  { replace (t + i) with (t * (1 + i) + (1 - t) * i) by ring. apply convex; lra. }
  apply (Rmult_le_compat_l (p ^ i * (1 - p) ^ j)) in chord; [lra|].
  apply Rmult_le_pos; apply pow_le; lra.
Qed.

Lemma bernoulli_reduction {A} (mu : law A) f (n : nat) : is_probability mu -> (forall a, 0 <= f a <= 1) ->
  forall phi, convex_between 0 n phi ->
  iid_mean mu n (fun sample => phi (sample_sum sample f)) <= binomial_mean n (mean mu f) phi.
Proof.
  intros is_law range. pose proof (mean_in_unit_interval mu f is_law range).
  induction n as [|n IH]; intros phi convex.
  - unfold binomial_mean. rewrite binomial_sum_0. simpl. lra.
  - rewrite S_INR in convex. rewrite binomial_mean_step.
    set (success := binomial_mean n _ (fun s => phi (1 + s))). set (failure := binomial_mean n _ phi).
    apply Rle_trans with (mean mu (fun a => (success - failure) * f a + failure));
      [|rewrite mean_affine by assumption; lra].
    apply mean_le; [exact is_law|]. intros a.
    eapply Rle_trans; [exact (IH _ (convex_between_shift n phi (f a) convex (range a)))|].
    eapply Rle_trans; [apply binomial_mean_below_chord; auto|]. fold success failure. lra.
Qed.
