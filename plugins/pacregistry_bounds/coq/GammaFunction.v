(** Euler's Gamma function: it is finite and positive, Gamma(1) = 1, and Gamma(s) = (s - 1) Gamma(s - 1).

    The integrand u^(s-1) exp(-u) has a primitive for u > 0, and Gamma(s) is the supremum of its increments.
    So each comparison of integrals is a comparison of derivatives. The increments are bounded because the
    integrand is at most a constant times the derivative of (u / (1 + u))^s. The recurrence is integration by
    parts, with boundary terms that vanish at 0 and at infinity. *)

From Coq Require Import Reals Rlogic Lra.
From PacBayes Require Import Validity Definitions Identities Elementary Powers Calculus.

Definition gamma_integrand (s u : R) : R := power u (s - 1) * exp (- u).

Lemma gamma_integrand_formula s u : 0 < u -> gamma_integrand s u = exp ((s - 1) * ln u - u).
Proof. intros. unfold gamma_integrand, Rminus. rewrite power_of_positive, exp_plus; auto. Qed.

Lemma gamma_integrand_positive s u : 0 < u -> 0 < gamma_integrand s u.
Proof. intros. rewrite gamma_integrand_formula by assumption. apply exp_pos. Qed.

Lemma gamma_integrand_step s u : 0 < u -> gamma_integrand s u = u * gamma_integrand (s - 1) u.
Proof. intros. unfold gamma_integrand. rewrite (power_peel u (s - 1)) by assumption. ring. Qed.

Lemma gamma_integrand_derivative s u : 0 < u ->
  derivable_pt_lim (gamma_integrand s) u ((s - 1) * gamma_integrand (s - 1) u - gamma_integrand s u).
Proof.
  intros. apply (derivable_pt_lim_locally_ext (fun v => exp ((s - 1) * ln v - v)) _ u 0 (u + 1)); [lra | |].
  - intros. symmetry. apply gamma_integrand_formula. lra.
  - differentiate; [assumption|]. rewrite <- gamma_integrand_formula, (gamma_integrand_step s) by assumption.
    field. lra.
Qed.

Lemma gamma_integrand_continuous s u : 0 < u -> continuity_pt (gamma_integrand s) u.
Proof. intros. apply derivable_continuous_pt. eexists. apply gamma_integrand_derivative. assumption. Qed.

Lemma gamma_integrable s {a b} : 0 < a -> 0 < b -> Riemann_integrable (gamma_integrand s) a b.
Proof.
  intros. destruct (Rle_lt_dec a b); [|apply RiemannInt_P1];
    (apply continuity_implies_RiemannInt; intros; [|apply gamma_integrand_continuous]; lra).
Qed.

(** The integral from 1 to u, for u > 0. *)
Definition gamma_primitive (s u : R) : R :=
  match Rlt_dec 0 u with left positive => RiemannInt (gamma_integrable s Rlt_0_1 positive) | right _ => 0 end.

Lemma gamma_integral_is_increment s a b (integrable : Riemann_integrable (gamma_integrand s) a b) :
  0 < a -> 0 < b -> RiemannInt integrable = gamma_primitive s b - gamma_primitive s a.
Proof.
  intros. unfold gamma_primitive. destruct (Rlt_dec 0 a) as [start|], (Rlt_dec 0 b) as [stop|]; try lra.
  rewrite <- (RiemannInt_P26 (gamma_integrable s Rlt_0_1 start) integrable (gamma_integrable s Rlt_0_1 stop)).
  ring.
Qed.

(** The fundamental theorem of calculus, on [u / 2, 2 u]. *)
Lemma gamma_primitive_derivative s u : 0 < u -> derivable_pt_lim (gamma_primitive s) u (gamma_integrand s u).
Proof.
  intros. assert (ordered : u / 2 <= 2 * u) by lra.
  assert (continuous : forall v, u / 2 <= v <= 2 * u -> continuity_pt (gamma_integrand s) v).
  { intros. apply gamma_integrand_continuous. lra. }
  set (F := primitive ordered (FTC_P1 ordered continuous)).
  apply (derivable_pt_lim_locally_ext (fun v => F v + gamma_primitive s (u / 2)) _ u (u / 2) (2 * u)).
  - lra.
  - intros v ?. unfold F, primitive. destruct (Rle_dec (u / 2) v), (Rle_dec v (2 * u)); try lra.
    rewrite gamma_integral_is_increment; lra.
  - rewrite <- Rplus_0_r. apply (derivable_pt_lim_plus F); [|apply derivable_pt_lim_const].
    apply RiemannInt_P28. lra.
Qed.

Lemma gamma_primitive_increasing s a b : 0 < a < b -> gamma_primitive s a < gamma_primitive s b.
Proof.
  intros. destruct (MVT_cor2 (gamma_primitive s) (gamma_integrand s) a b) as (u & difference & ?).
  - lra.
  - intros. apply gamma_primitive_derivative. lra.
  - assert (0 < gamma_integrand s u) by (apply gamma_integrand_positive; lra). nra.
Qed.

Lemma gamma_increments_bounded s a b : 0 < s -> 0 < a <= b ->
  gamma_primitive s b - gamma_primitive s a <= exp ((s + 1) * ln (s + 1)) / s.
Proof.
  intros. set (K := (s + 1) * ln (s + 1)). set (g u := exp (K + s * (ln u - ln (1 + u))) / s).
  apply Rle_trans with (g b - g a).
  - apply (increment_le_increment _ (gamma_integrand s) g
      (fun u => exp (K + s * (ln u - ln (1 + u)) + - ln u + - ln (1 + u)))); [lra | intros u ? ..].
    + apply gamma_primitive_derivative. lra.
    + unfold g. differentiate; try lra. rewrite !exp_plus, !exp_Ropp, !exp_ln by lra. field. lra.
    + rewrite gamma_integrand_formula by lra. apply exp_le_exp.
      pose proof (ln_le_tangent_at (s + 1) (1 + u)). unfold K. lra.
  - assert (0 < g a) by (apply Rdiv_lt_0_compat; [apply exp_pos | assumption]).
    enough (g b <= exp K / s) by lra. apply Rmult_le_compat_r; [left; apply Rinv_0_lt_compat; assumption|].
    apply exp_le_exp. assert (ln b <= ln (1 + b)) by (apply ln_le_ln; lra). nra.
Qed.

Lemma Gamma_is_least_upper_bound s : 0 < s -> forall M,
  Gamma s <= M <-> forall a b, 0 < a <= b -> gamma_primitive s b - gamma_primitive s a <= M.
Proof.
  intros positive. unfold Gamma. fold (gamma_integrand s). set (areas := fun area : R => _).
  assert (member : forall a b, 0 < a <= b -> areas (gamma_primitive s b - gamma_primitive s a)).
  { intros a b ?. assert (0 < a /\ 0 < b) as [start stop] by lra.
    exists a, b, (gamma_integrable s start stop). rewrite gamma_integral_is_increment; auto. }
  assert (upper : forall M, (forall a b, 0 < a <= b -> gamma_primitive s b - gamma_primitive s a <= M) ->
    is_upper_bound areas M).
  { intros M below area (a & b & integrable & ? & ->). rewrite gamma_integral_is_increment by lra. auto. }
  unfold supremum. destruct (sig_not_dec _) as [yes | []].
  - destruct (completeness _ _ _) as (value & above & least). simpl. intros M. split; [|auto].
    intros below a b ?. apply Rle_trans with (2 := below). auto.
  - split; eexists.
    + apply upper. intros. apply gamma_increments_bounded; assumption.
    + apply (member 1 1). lra.
Qed.

Lemma gamma_increment_le_Gamma s a b : 0 < s -> 0 < a <= b ->
  gamma_primitive s b - gamma_primitive s a <= Gamma s.
Proof. intros positive. apply (Gamma_is_least_upper_bound s positive), Rle_refl. Qed.

Fact Gamma_positive s : 0 < s -> 0 < Gamma s.
Proof. pose proof (gamma_increment_le_Gamma s 1 2). pose proof (gamma_primitive_increasing s 1 2). lra. Qed.

Lemma gamma_integrand_vanishes_at_infinity s b eps : 0 < s -> 0 < b -> 0 < eps ->
  exists u, b < u /\ gamma_integrand s u <= eps.
Proof.
  intros. pose proof (exp_pos (s * ln s - ln eps)). set (u := b + exp (s * ln s - ln eps)).
  assert (b < u) by (unfold u; lra). exists u. split; [assumption|].
  rewrite gamma_integrand_formula, <- (exp_ln eps) by lra. apply exp_le_exp.
  assert (large : ln (exp (s * ln s - ln eps)) <= ln u) by (apply ln_le_ln; unfold u; lra).
  rewrite ln_exp in large. pose proof (ln_le_tangent_at s u). lra.
Qed.

Lemma gamma_by_parts s a b : 0 < a <= b ->
  gamma_primitive s b - gamma_primitive s a =
  (s - 1) * (gamma_primitive (s - 1) b - gamma_primitive (s - 1) a) +
  gamma_integrand s a - gamma_integrand s b.
Proof.
  intros. set (g u := (s - 1) * gamma_primitive (s - 1) u - gamma_integrand s u).
  enough (gamma_primitive s b - gamma_primitive s a = g b - g a) by (unfold g in *; lra).
  assert (forall u, a <= u <= b -> derivable_pt_lim (gamma_primitive s) u (gamma_integrand s u)).
  { intros. apply gamma_primitive_derivative. lra. }
  assert (forall u, a <= u <= b -> derivable_pt_lim g u (gamma_integrand s u)).
  { intros. eapply derivative_is.
    - apply derivable_pt_lim_minus; [|apply gamma_integrand_derivative; lra].
      apply (derivable_pt_lim_scal (gamma_primitive (s - 1))), gamma_primitive_derivative. lra.
    - ring. }
  apply Rle_antisym; apply (increment_le_increment _ (gamma_integrand s) _ (gamma_integrand s));
    auto using Rle_refl; lra.
Qed.

Lemma Gamma_1 : Gamma 1 = 1.
Proof.
  assert (integrand : forall u, 0 < u -> gamma_integrand 1 u = exp (- u)).
  { intros. rewrite gamma_integrand_formula by assumption. f_equal. ring. }
  apply Rle_antisym.
  - apply Gamma_is_least_upper_bound; [lra|]. intros a b ?. rewrite gamma_by_parts, !integrand by lra.
    pose proof (exp_pos (- b)). pose proof (exp_le_exp (- a) 0). rewrite exp_0 in *. lra.
  - apply le_epsilon. intros eps ?.
    destruct (gamma_integrand_vanishes_at_infinity 1 (eps / 2) (eps / 2)) as (b & ? & ?); [lra ..|].
    pose proof (gamma_increment_le_Gamma 1 (eps / 2) b) as below.
    rewrite gamma_by_parts, (integrand (eps / 2)) in below by lra.
    pose proof (exp_ge_tangent (- (eps / 2))). lra.
Qed.

Lemma Gamma_le_recurrence s : 1 < s -> Gamma s <= (s - 1) * Gamma (s - 1).
Proof.
  intros. apply Gamma_is_least_upper_bound; [lra|]. intros a b ?. apply le_epsilon. intros eps ?.
  destruct (power_vanishes_at_zero (s - 1) a eps) as (u & ? & small); [lra ..|].
  assert (gamma_integrand s u <= eps).
  { apply Rle_trans with (2 := small). rewrite gamma_integrand_formula, power_of_positive by lra.
    apply exp_le_exp. lra. }
  assert ((s - 1) * (gamma_primitive (s - 1) b - gamma_primitive (s - 1) u) <= (s - 1) * Gamma (s - 1)).
  { apply Rmult_le_compat_l, gamma_increment_le_Gamma; lra. }
  pose proof (gamma_by_parts s u b). pose proof (gamma_primitive_increasing s u a).
  pose proof (gamma_integrand_positive s b). lra.
Qed.

Lemma Gamma_recurrence s : 1 < s -> Gamma s = (s - 1) * Gamma (s - 1).
Proof.
  intros order. apply Rle_antisym; [apply Gamma_le_recurrence, order|].
  replace (Gamma s) with ((s - 1) * (Gamma s / (s - 1))) by (field; lra).
  apply Rmult_le_compat_l, Gamma_is_least_upper_bound; [lra .. |]. intros a b ?.
  apply Rmult_le_reg_l with (s - 1); [lra|].
  replace ((s - 1) * (Gamma s / (s - 1))) with (Gamma s) by (field; lra). apply le_epsilon. intros eps ?.
  destruct (gamma_integrand_vanishes_at_infinity s b eps) as (u & ? & small); [lra ..|].
  assert ((s - 1) * gamma_primitive (s - 1) b <= (s - 1) * gamma_primitive (s - 1) u).
  { apply Rmult_le_compat_l; [|left; apply gamma_primitive_increasing]; lra. }
  pose proof (gamma_by_parts s a u). pose proof (gamma_increment_le_Gamma s a u).
  pose proof (gamma_integrand_positive s a). lra.
Qed.

Lemma Gamma_successor s : 0 < s -> Gamma (s + 1) = s * Gamma s.
Proof. intros. rewrite Gamma_recurrence by lra. replace (s + 1 - 1) with s by ring. reflexivity. Qed.
