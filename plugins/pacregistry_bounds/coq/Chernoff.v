(** Moments and tails of the empirical mean of one function.

    By independence and convexity, the Laplace transform of a sum of n values in [0, 1] is at most that of a
    binomial. Markov's inequality turns it into one lower threshold for the empirical mean at each
    temperature. These events are nested and there are finitely many samples, so the best temperature costs no
    union bound. It turns Catoni's function into the kl inverse. *)

From Coq Require Import Reals List Lra Classical_Prop.
From PacBayes Require Import Validity Definitions Expectation Confidence Risks Elementary.
From PacBayes Require Import Divergence CatoniFunction KlInverse.

Lemma iid_mean_exp_total {A} (mu : law A) n f :
  iid_mean mu n (fun sample => exp (fold_right (fun a total => f a + total) 0 sample)) =
  mean mu (fun a => exp (f a)) ^ n.
Proof.
  induction n as [|n IH]; simpl; [apply exp_0|].
  rewrite Rmult_comm, <- mean_scale. apply mean_ext. intros a.
  rewrite Rmult_comm, <- IH, <- iid_mean_scale. apply iid_mean_ext. intros. apply exp_plus.
Qed.

Lemma iid_mean_exp_average {A} (mu : law A) (n : nat) f : 1 <= n ->
  iid_mean mu n (fun sample => exp (n * average sample f)) = mean mu (fun a => exp (f a)) ^ n.
Proof.
  intros. rewrite <- iid_mean_exp_total. apply iid_mean_ext. intros sample size.
  unfold average. rewrite size. f_equal. field. lra.
Qed.

Lemma mean_exp_le_bernoulli {A} (mu : law A) f C : is_probability mu -> (forall a, 0 <= f a <= 1) ->
  mean mu (fun a => exp (- C * f a)) <= 1 - mean mu f * (1 - exp (- C)).
Proof.
  intros is_law range. apply Rle_trans with (mean mu (fun a => (exp (- C) - 1) * f a + 1)).
  - apply mean_le; [exact is_law|]. intros a. pose proof (exp_le_bernoulli_laplace C _ (range a)). lra.
  - rewrite mean_affine by exact is_law. lra.
Qed.

(** Chernoff's bound at one temperature. *)
Lemma chernoff_threshold P (n : nat) f C c : 1 <= n -> 0 < C -> (forall z, 0 <= f z <= 1) ->
  with_confidence P n (exp (- n * c))
    (fun sample => (- c - ln (1 - mean (data P) f * (1 - exp (- C)))) / C <= average sample f).
Proof.
  intros ? positive range. set (Z := 1 - mean (data P) f * (1 - exp (- C))).
  pose proof (mean_exp_le_bernoulli _ f C (data_is_probability P) range) as laplace. fold Z in laplace.
  pose proof (mean_exp_is_positive _ (fun z => - C * f z) (data_is_probability P)) as laplace_positive.
  eapply weakening; [|apply Rle_refl|].
  - apply (markov P n _ (fun sample => exp (n * average sample (fun z => - C * f z))) (exp (n * (c + ln Z)))).
    + apply exp_pos.
    + intros. left. apply exp_pos.
    + rewrite iid_mean_exp_average, <- exp_plus by assumption.
      replace (- n * c + n * (c + ln Z)) with (n * ln Z) by ring.
      fold (Rpower Z n). rewrite Rpower_pow by lra. apply pow_incr. lra.
  - intros sample _ below. apply le_of_exp, Rmult_le_reg_l in below; [|lra].
    rewrite (average_of_multiple _ (- C) f) in below by reflexivity.
    apply Rmult_le_reg_l with (1 := positive). field_simplify; lra.
Qed.

(** The statement holds from some level on, and that level is in the set. *)
Definition from_some_level (levels statement : R -> Prop) : Prop :=
  exists level, levels level /\ forall t, level <= t -> statement t.

(** A law has finitely many points, so the largest of their levels serves them all. *)
Lemma mean_le_from_some_level {A} (mu : law A) levels f g : is_probability mu -> (exists t, levels t) ->
  (forall a, from_some_level levels (fun t => f a <= g t a)) ->
  from_some_level levels (fun t => mean mu f <= mean mu (g t)).
Proof.
  intros [weights _] [any member] pointwise. induction mu as [|[w a] mu IH]; simpl.
  - exists any. split; [exact member | intros; lra].
  - destruct (pointwise a) as (first & ? & head).
    destruct IH as (second & ? & rest); [intros v z ?; apply (weights v z); right; assumption|].
    exists (Rmax first second). split; [apply Rmax_case; assumption|]. intros t ?.
    pose proof (Rmax_l first second). pose proof (Rmax_r first second).
    apply Rplus_le_compat; [apply Rmult_le_compat_l | apply rest; lra].
    + apply (weights w a). left. reflexivity.
    + apply head. lra.
Qed.

Lemma iid_mean_le_from_some_level {A} (mu : law A) levels n : is_probability mu -> forall f g,
  (forall sample, from_some_level levels (fun t => f sample <= g t sample)) ->
  from_some_level levels (fun t => iid_mean mu n f <= iid_mean mu n (g t)).
Proof.
  intros is_law. induction n as [|n IH]; intros f g pointwise; simpl; [apply pointwise|].
  apply mean_le_from_some_level; [exact is_law | |].
  - destruct (pointwise nil) as (t & member & _). exists t. exact member.
  - intros a. apply IH. intros rest. apply pointwise.
Qed.

(** The threshold may depend on the sample, if each threshold has the confidence by itself. *)
Lemma confidence_by_thresholds P n delta statistic (event : list (example P) -> Prop) :
  (forall sample, exists t,
    with_confidence P n delta (fun other => t <= statistic other) /\
    (t <= statistic sample -> event sample)) ->
  with_confidence P n delta event.
Proof.
  intros thresholds. set (levels := fun t => with_confidence P n delta (fun other => t <= statistic other)).
  destruct (iid_mean_le_from_some_level (data P) levels n (data_is_probability P)
    (fun sample => indicator (~ event sample)) (fun t sample => indicator (~ t <= statistic sample)))
    as (level & confident & below).
  - intros sample. destruct (thresholds sample) as (level & confident & implies).
    exists level. split; [exact confident|]. intros t ?.
    destruct (indicator_cases (~ event sample)) as [[fails ->] | [_ ->]],
      (indicator_cases (~ t <= statistic sample)) as [[_ ->] | [? ->]]; try lra.
    destruct fails. apply implies. lra.
  - exact (Rle_trans _ _ _ (below level (Rle_refl _)) confident).
Qed.

(** If p is above the kl inverse, then one temperature shows it. *)
Lemma klinv_has_temperature x c p : 0 <= x <= 1 -> 0 <= c -> p <= 1 ->
  exists C, 0 < C /\ (p <= catoni_function C x c -> p <= klinv x c).
Proof.
  intros. destruct (classic (exists C, 0 < C /\ catoni_function C x c < p)) as [(C & ?) | none].
  - exists C. lra.
  - exists 1. split; [lra|]. intros _. apply le_klinv_of_catoni_function; try assumption.
    intros C ?. apply Rnot_lt_le. intros ?. apply none. exists C. lra.
Qed.

(** Chernoff's bound, as the kl test bound. *)
Lemma kl_test_bound P (n : nat) f c : 1 <= n -> 0 <= c -> (forall z, 0 <= f z <= 1) ->
  with_confidence P n (exp (- n * c)) (fun sample => mean (data P) f <= klinv (average sample f) c).
Proof.
  intros ? ? range. apply confidence_by_thresholds with (statistic := fun sample => average sample f).
  intros sample. set (p := mean (data P) f). set (x := average sample f).
  assert (0 <= p) by (apply mean_at_least; [apply data_is_probability | apply range]).
  assert (p <= 1) by (apply mean_at_most; [apply data_is_probability | apply range]).
  assert (0 <= x) by apply average_nonnegative, range.
  assert (x <= 1) by (apply average_at_most; [lra | apply range]).
  destruct (klinv_has_temperature x c p) as (C & positive & suffices); [lra..|].
  eexists. split; [apply (chernoff_threshold P n f C c); assumption|]. fold p. intros above.
  apply suffices, le_catoni_function_iff; [lra..|].
  apply (Rmult_le_compat_l C) in above; [|lra]. field_simplify in above; lra.
Qed.
