(** Exponential moments and tails of the average of one function into [0, 1].

    By convexity, the Laplace transform of one value is at most that of a Bernoulli loss. So by independence,
    exp (n times Catoni's comparator) has a mean of at most 1. Markov's inequality turns this into one lower
    threshold for the average at each temperature. These events are nested, so they hold at all temperatures
    at once, and the best one gives the kl test bound. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Elementary Expectation Confidence UnionBounds.
From PacBayes Require Import CatoniFunction KlInverse.

Lemma iid_mean_exp_sum {A} (mu : law A) n f :
  iid_mean mu n (fun sample => exp (sample_sum sample f)) = mean mu (fun a => exp (f a)) ^ n.
Proof.
  induction n as [|n IH]; simpl; [apply exp_0|].
  rewrite Rmult_comm, <- mean_scale. apply mean_ext. intros a.
  rewrite Rmult_comm, <- IH, <- iid_mean_scale. apply iid_mean_ext. intros. apply exp_plus.
Qed.

(** Cumulants add up over independent draws. The constant e is any centre. *)
Lemma moment_of_average {A} (mu : law A) (n : nat) f c e psi : is_probability mu -> 1 <= n ->
  ln (mean mu (fun a => exp (c * (e - f a)))) <= psi ->
  iid_mean mu n (fun sample => exp (n * (c * (e - average sample f)))) <= exp (n * psi).
Proof.
  intros is_law ? small. apply exp_le_exp in small.
  rewrite exp_ln in small by auto using mean_exp_is_positive.
  rewrite (iid_mean_ext _ _ _ (fun sample => exp (sample_sum sample (fun a => c * (e - f a))))).
  - rewrite iid_mean_exp_sum, exp_of_multiple. apply pow_incr. auto using Rlt_le, mean_exp_is_positive.
  - intros sample size. rewrite (sample_sum_affine _ (- c) (c * e) f) by (intros; ring).
    rewrite average_as_sum, size. f_equal. field. lra.
Qed.

(** A Bernoulli loss has the largest cumulant among the losses in [0, 1] of a given mean. *)
Lemma cumulant_le_bernoulli {A} (mu : law A) f C e : is_probability mu -> (forall a, 0 <= f a <= 1) ->
  ln (mean mu (fun a => exp (C * (e - f a)))) <= C * e + ln (1 - mean mu f * (1 - exp (- C))).
Proof.
  intros is_law range. pose proof (mean_exp_is_positive mu (fun a => - C * f a) is_law) as positive.
  rewrite (mean_ext _ _ (fun a => exp (C * e) * exp (- C * f a)))
    by (intros; rewrite <- exp_plus; f_equal; ring).
  rewrite mean_scale, ln_mult, ln_exp by auto using exp_pos.
  apply Rplus_le_compat_l, ln_le_ln; [exact positive|].
  apply Rle_trans with (mean mu (fun a => (exp (- C) - 1) * f a + 1)).
  - apply mean_le; [exact is_law|]. intros a. pose proof (exp_le_bernoulli_laplace C _ (range a)). lra.
  - rewrite mean_affine by exact is_law. lra.
Qed.

(** Hoeffding's lemma, for the lower tail. *)
Lemma hoeffding_cumulant {A} (mu : law A) f s : is_probability mu -> (forall a, 0 <= f a <= 1) -> 0 < s ->
  ln (mean mu (fun a => exp (s * (mean mu f - f a)))) <= s ^ 2 / 8.
Proof.
  intros is_law range positive. pose proof (cumulant_le_bernoulli mu f s (mean mu f) is_law range).
  pose proof (hoeffding_lemma s _ (mean_in_unit_interval mu f is_law range) positive). lra.
Qed.

(** The logarithm in Catoni's comparator cancels the cumulant of a Bernoulli loss. *)
Lemma catoni_moment {A} (mu : law A) (n : nat) f C : is_probability mu -> 1 <= n -> 0 < C ->
  (forall a, 0 <= f a <= 1) ->
  iid_mean mu n (fun sample => exp (n * catoni_comparator C (average sample f) (mean mu f))) <= 1.
Proof.
  intros is_law size ? range. set (e := - ln (1 - mean mu f * (1 - exp (- C))) / C).
  rewrite (iid_mean_ext _ _ _ (fun sample => exp (n * (C * (e - average sample f)))))
    by (intros; f_equal; unfold catoni_comparator, e; field; lra).
  rewrite <- exp_0, <- (Rmult_0_r n). apply moment_of_average; [exact is_law | exact size|].
  apply Rle_trans with (1 := cumulant_le_bernoulli mu f C e is_law range). right. unfold e. field. lra.
Qed.

(** Chernoff's bound at one temperature. *)
Lemma chernoff_bound P (n : nat) f C c : 1 <= n -> 0 < C -> (forall z, 0 <= f z <= 1) ->
  with_confidence P n (exp (- n * c))
    (fun sample => catoni_comparator C (average sample f) (mean (data P) f) <= c).
Proof.
  intros. eapply weakening; [|apply Rle_refl|].
  - apply (markov P n _ (fun sample => exp (n * catoni_comparator C (average sample f) (mean (data P) f))))
      with (limit := exp (n * c)); auto using Rlt_le, exp_pos.
    rewrite <- exp_plus, <- Ropp_mult_distr_l, Rplus_opp_l, exp_0.
    apply catoni_moment; auto using data_is_probability.
  - intros sample _ below. apply le_of_exp, Rmult_le_reg_l in below; lra.
Qed.

(** A bound on the comparator is a lower threshold for x, so of any two such bounds one implies the other. *)
Lemma catoni_comparators_are_nested C C' p c : 0 < C -> 0 < C' ->
  (forall x, catoni_comparator C x p <= c -> catoni_comparator C' x p <= c) \/
  (forall x, catoni_comparator C' x p <= c -> catoni_comparator C x p <= c).
Proof.
  intros. set (threshold s := (catoni_comparator s 0 p - c) / s).
  assert (gap : forall s x, 0 < s -> catoni_comparator s x p = c + s * (threshold s - x)).
  { intros. unfold threshold, catoni_comparator. field. lra. }
  destruct (Rle_or_lt (threshold C') (threshold C)); [left | right]; intros x; rewrite !gap by assumption.
  - intros. assert (threshold C <= x) by nra. nra.
  - intros. assert (threshold C' <= x) by nra. nra.
Qed.

(** The kl test bound, which is Chernoff's bound at the best temperature. *)
Lemma kl_test_bound P (n : nat) f c : 1 <= n -> 0 <= c -> (forall z, 0 <= f z <= 1) ->
  with_confidence P n (exp (- n * c)) (fun sample => mean (data P) f <= klinv (average sample f) c).
Proof.
  intros ? ? range. pose proof (mean_in_unit_interval _ f (data_is_probability P) range).
  eapply weakening; [|apply Rle_refl|].
  - apply (nested_union_bound (fun (C : posreal) sample =>
      catoni_comparator C (average sample f) (mean (data P) f) <= c)).
    + exact (inhabits (mkposreal 1 Rlt_0_1)).
    + intros C C'. destruct (catoni_comparators_are_nested C C' (mean (data P) f) c); auto using cond_pos.
    + intros C. apply chernoff_bound; auto using cond_pos.
  - intros sample _ all.
    apply le_klinv_of_catoni_function; [apply average_in_unit_interval, range | lra .. |].
    intros C positive. apply le_catoni_function_iff, (all (mkposreal C positive)); assumption.
Qed.
