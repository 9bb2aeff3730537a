(** A bounded statistic X with P(X > u) <= exp(-u) has an s-th moment of at most Gamma(s + 1).

    The moment is the integral of s u^(s-1) P(X > u). Here that integral is taken in steps of a fixed width,
    by following the moment of min(X, u) as u grows. The steps cost a factor exp(width), which tends to 1. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Identities Elementary Powers Calculus Expectation.
From PacBayes Require Import Confidence GammaFunction.

(** The s-th moment of min(X, u). [power] is 0 at a negative value, so only the positive part counts. *)
Definition truncated_moment P (n : nat) X (s u : R) : R :=
  iid_mean (data P) n (fun sample => power (Rmin (X sample) u) s).

Lemma truncated_moment_at_most P n X s u : 0 < s -> truncated_moment P n X s u <= power u s.
Proof.
  intros. rewrite <- (iid_mean_const (data P) n (power u s)) by apply data_is_probability.
  apply iid_mean_le; [apply data_is_probability|]. intros. apply power_is_monotone, Rmin_r. assumption.
Qed.

Lemma truncated_moment_step P n X s a b tail : 0 < s -> a <= b ->
  with_confidence P n tail (fun sample => X sample <= a) ->
  truncated_moment P n X s b <= truncated_moment P n X s a + (power b s - power a s) * tail.
Proof.
  intros exponent ordered confident. pose proof (power_is_monotone a b s exponent ordered).
  apply (Rmult_le_compat_l (power b s - power a s)) in confident; [|lra].
  apply Rle_trans with (2 := Rplus_le_compat_l _ _ _ confident).
  unfold truncated_moment. rewrite <- iid_mean_scale, <- iid_mean_plus.
  apply iid_mean_le; [apply data_is_probability|]. intros sample _.
  destruct (indicator_cases (~ X sample <= a)) as [[? ->] | [? ->]].
  - rewrite (Rmin_right _ a) by lra. pose proof (power_is_monotone _ b s exponent (Rmin_r (X sample) b)). lra.
  - rewrite !Rmin_left by lra. lra.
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

Lemma truncated_moment_growth P n X s a width (steps : nat) : 0 < s -> 0 < a -> 0 < width ->
  (forall u, 0 < u -> with_confidence P n (exp (- u)) (fun sample => X sample <= u)) ->
  truncated_moment P n X s (a + steps * width) <=
  power a s + exp width * (s * (gamma_primitive s (a + steps * width) - gamma_primitive s a)).
Proof.
  intros exponent ? ? tail. induction steps as [|steps IH].
  - replace (a + 0%nat * width) with a by (simpl; ring).
    pose proof (truncated_moment_at_most P n X s a exponent). lra.
  - set (u := a + steps * width) in IH.
    assert (positive : 0 < u) by (pose proof (pos_INR steps); unfold u; nra).
    replace (a + S steps * width) with (u + width) by (rewrite S_INR; unfold u; ring).
    eapply Rle_trans; [apply truncated_moment_step with (3 := tail u positive); lra|].
    replace (- u) with (width + - (u + width)) by ring. rewrite exp_plus.
    pose proof (power_increment_le_gamma_increment s u (u + width) exponent) as step.
    apply (Rmult_le_compat_l (exp width)) in step; [lra | left; apply exp_pos | lra].
Qed.

Lemma le_of_exp_factors u v : 0 < v -> (forall width, 0 < width -> u <= exp width * v) -> u <= v.
Proof.
  intros ? below. destruct (Rle_lt_dec u v); [assumption|].
  apply le_of_ln, le_epsilon; [lra .. |]. intros width positive.
  rewrite <- (ln_exp width), Rplus_comm, <- ln_mult by auto using exp_pos. apply ln_le_ln; [lra | auto].
Qed.

Lemma moment_of_exponential_tail P n X s limit : 0 < s -> (forall sample, X sample <= limit) ->
  (forall u, 0 < u -> with_confidence P n (exp (- u)) (fun sample => X sample <= u)) ->
  iid_mean (data P) n (fun sample => power (X sample) s) <= Gamma (s + 1).
Proof.
  intros exponent bounded tail. rewrite Gamma_successor by exact exponent.
  apply le_epsilon. intros eps ?. destruct (power_vanishes_at_zero s 1 eps) as (a & [start _] & ?); [lra ..|].
  set (moment := iid_mean _ _ _). enough (moment - power a s <= s * Gamma s) by lra.
  apply le_of_exp_factors; [apply Rmult_lt_0_compat; auto using Gamma_positive|]. intros width positive.
  destruct (whole_multiple_above width limit positive) as [steps ?].
  assert (0 <= steps * width) by (pose proof (pos_INR steps); nra).
  replace moment with (truncated_moment P n X s (a + steps * width)).
  - pose proof (truncated_moment_growth P n X s a width steps exponent start positive tail).
    pose proof (gamma_increment_le_Gamma s a (a + steps * width) exponent) as below.
    apply (Rmult_le_compat_l s), (Rmult_le_compat_l (exp width)) in below; try lra. left. apply exp_pos.
  - apply iid_mean_ext. intros sample _. specialize (bounded sample). rewrite Rmin_left; lra.
Qed.
