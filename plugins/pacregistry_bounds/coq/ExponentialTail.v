(** Moments of a bounded statistic X with P(X > u) <= exp(-u).

    They are at most those of an exponential variable. So exp(s X) has a mean of at most 1 / (1 - s), and the
    part of X above tau has an s-th moment of at most Gamma(s + 1) exp(-tau).

    For an increasing phi, the mean of phi(X) is at most phi(a) plus the integral of phi'(u) P(X > u) over
    u > a. Here that integral is taken in steps of a fixed width, by following the mean of phi(min(X, u)) as u
    grows. The steps cost a factor exp(width), which tends to 1. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Identities Elementary Powers Calculus Expectation.
From PacBayes Require Import Confidence GammaFunction.

Definition has_exponential_tail P (n : nat) (X : list (example P) -> R) : Prop :=
  (exists limit, forall sample, X sample <= limit) /\
  forall u, 0 <= u -> with_confidence P n (exp (- u)) (fun sample => X sample <= u).

Definition truncated_mean P (n : nat) X (phi : R -> R) (u : R) : R :=
  iid_mean (data P) n (fun sample => phi (Rmin (X sample) u)).

Lemma truncated_mean_at_most P n X phi u : increasing phi -> truncated_mean P n X phi u <= phi u.
Proof.
  intros monotone. rewrite <- (iid_mean_const (data P) n (phi u)) by apply data_is_probability.
  apply iid_mean_le; [apply data_is_probability|]. intros. apply monotone, Rmin_r.
Qed.

Lemma truncated_mean_step P n X phi a b tail : increasing phi -> a <= b ->
  with_confidence P n tail (fun sample => X sample <= a) ->
  truncated_mean P n X phi b <= truncated_mean P n X phi a + (phi b - phi a) * tail.
Proof.
  intros monotone ordered confident. pose proof (monotone a b ordered).
  apply (Rmult_le_compat_l (phi b - phi a)) in confident; [|lra].
  apply Rle_trans with (2 := Rplus_le_compat_l _ _ _ confident).
  unfold truncated_mean. rewrite <- iid_mean_scale, <- iid_mean_plus.
  apply iid_mean_le; [apply data_is_probability|]. intros sample _.
  destruct (indicator_cases (~ X sample <= a)) as [[? ->] | [? ->]].
  - rewrite (Rmin_right _ a) by lra. pose proof (monotone _ b (Rmin_r (X sample) b)). lra.
  - rewrite !Rmin_left by lra. lra.
Qed.

(** G stands for a primitive of phi'(u) exp(-u). *)
Lemma truncated_mean_growth P n X phi G a width (steps : nat) :
  has_exponential_tail P n X -> increasing phi -> 0 <= a -> 0 < width ->
  (forall u v, a <= u <= v -> exp (- v) * (phi v - phi u) <= G v - G u) ->
  truncated_mean P n X phi (a + steps * width) <= phi a + exp width * (G (a + steps * width) - G a).
Proof.
  intros [_ tail] monotone ? ? increments. induction steps as [|steps IH].
  - replace (a + 0%nat * width) with a by (simpl; ring).
    pose proof (truncated_mean_at_most P n X phi a monotone). lra.
  - set (u := a + steps * width) in IH. assert (a <= u) by (pose proof (pos_INR steps); unfold u; nra).
    replace (a + S steps * width) with (u + width) by (rewrite S_INR; unfold u; ring).
    eapply Rle_trans; [apply truncated_mean_step with (a := u), tail; [exact monotone | lra ..]|].
    replace (- u) with (width + - (u + width)) by ring. rewrite exp_plus.
    pose proof (increments u (u + width)) as step.
    apply (Rmult_le_compat_l (exp width)) in step; [lra | left; apply exp_pos | lra].
Qed.

Lemma le_of_exp_factors u v : 0 < v -> (forall width, 0 < width -> u <= exp width * v) -> u <= v.
Proof.
  intros ? below. destruct (Rle_lt_dec u v); [assumption|].
  apply le_of_ln, le_epsilon; [lra .. |]. intros width positive.
  rewrite <- (ln_exp width), Rplus_comm, <- ln_mult by auto using exp_pos. apply ln_le_ln; [lra | auto].
Qed.

Lemma mean_of_exponential_tail P n X phi G a total :
  has_exponential_tail P n X -> increasing phi -> 0 <= a -> 0 < total ->
  (forall u v, a <= u <= v -> exp (- v) * (phi v - phi u) <= G v - G u) ->
  (forall u, a <= u -> G u - G a <= total) ->
  iid_mean (data P) n (fun sample => phi (X sample)) <= phi a + total.
Proof.
  intros tail monotone start ? increments integral.
  set (moment := iid_mean _ _ _). enough (moment - phi a <= total) by lra.
  apply le_of_exp_factors; [assumption|]. intros width positive.
  destruct (proj1 tail) as [limit bounded], (whole_multiple_above width limit positive) as [steps ?].
  replace moment with (truncated_mean P n X phi (a + steps * width)).
  - pose proof (truncated_mean_growth P n X phi G a width steps tail monotone start positive increments).
    pose proof (integral (a + steps * width)) as below.
    apply (Rmult_le_compat_l (exp width)) in below; [lra | left; apply exp_pos|].
    pose proof (pos_INR steps). nra.
  - apply iid_mean_ext. intros sample _. specialize (bounded sample). rewrite Rmin_left; lra.
Qed.

Lemma exp_moment_of_exponential_tail P n X s : 0 < s < 1 -> has_exponential_tail P n X ->
  iid_mean (data P) n (fun sample => exp (s * X sample)) <= 1 / (1 - s).
Proof.
  intros ? tail. set (odds := s / (1 - s)). assert (0 < odds) by (apply Rdiv_lt_0_compat; lra).
  replace (1 / (1 - s)) with (exp (s * 0) + odds) by (rewrite Rmult_0_r, exp_0; unfold odds; field; lra).
  apply (mean_of_exponential_tail P n X (fun u => exp (s * u)) (fun u => - odds * exp (s * u + - u)));
    [exact tail | | lra | assumption | |].
  - intros u v ?. apply exp_le_exp. nra.
  - intros a b ?. rewrite Rmult_minus_distr_l.
    apply (increment_le_increment (fun u => exp (- b) * exp (s * u)) (fun u => s * (exp (s * u) * exp (- b)))
      (fun u => - odds * exp (s * u + - u)) (fun u => s * (exp (s * u) * exp (- u)))); [lra | intros u ? ..].
    + differentiate. ring.
    + differentiate. rewrite exp_plus. unfold odds. field. lra.
    + apply Rmult_le_compat_l, Rmult_le_compat_l, exp_le_exp; [lra | left; apply exp_pos | lra].
  - intros u _. replace (s * 0 + - 0) with 0 by ring. rewrite exp_0. pose proof (exp_pos (s * u + - u)). nra.
Qed.

Lemma power_increment_le_gamma_increment s a b : 0 < s -> 0 < a <= b ->
  exp (- b) * (power b s - power a s) <= s * (gamma_primitive s b - gamma_primitive s a).
Proof.
  intros. rewrite !power_of_positive, !Rmult_minus_distr_l by lra.
  apply (increment_le_increment (fun u => exp (- b) * exp (s * ln u))
    (fun u => s * (power u (s - 1) * exp (- b)))
    (fun u => s * gamma_primitive s u) (fun u => s * gamma_integrand s u)); [lra | intros u ? ..].
  - differentiate; [lra|]. rewrite <- power_of_positive, (power_peel u s) by lra. field. lra.
  - apply (derivable_pt_lim_scal (gamma_primitive s)), gamma_primitive_derivative. lra.
  - apply Rmult_le_compat_l, Rmult_le_compat_l, exp_le_exp; [lra | apply power_is_nonnegative | lra].
Qed.

(** [power] is 0 at a negative value, so only the part of X above tau counts. *)
Lemma moment_of_exponential_tail P n X s tau : 0 < s -> 0 <= tau -> has_exponential_tail P n X ->
  iid_mean (data P) n (fun sample => power (X sample - tau) s) <= Gamma (s + 1) * exp (- tau).
Proof.
  intros exponent ? tail. rewrite Gamma_successor by exact exponent. pose proof (exp_pos (- tau)).
  apply le_epsilon. intros eps ?. destruct (power_vanishes_at_zero s 1 eps) as (a & ? & ?); [lra ..|].
  apply Rle_trans with (power (a + tau - tau) s + exp (- tau) * (s * Gamma s));
    [|replace (a + tau - tau) with a by ring; lra].
  apply (mean_of_exponential_tail P n X (fun u => power (u - tau) s)
    (fun u => exp (- tau) * (s * gamma_primitive s (u - tau)))); [exact tail | | lra | ..].
  - intros u v ?. apply power_is_monotone; lra.
  - auto using Rmult_lt_0_compat, Gamma_positive.
  - intros u v ?. replace (- v) with (- tau + - (v - tau)) by ring.
    rewrite exp_plus, Rmult_assoc, <- !Rmult_minus_distr_l.
    apply Rmult_le_compat_l, power_increment_le_gamma_increment; lra.
  - intros u ?. rewrite <- !Rmult_minus_distr_l.
    apply Rmult_le_compat_l, Rmult_le_compat_l, gamma_increment_le_Gamma; lra.
Qed.
