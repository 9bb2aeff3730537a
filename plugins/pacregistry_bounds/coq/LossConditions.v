(** Implications between the conditions on the loss.

    A loss in [0, 1] meets the conditions on the variance and on the lower tail with 1/4, the latter by
    Hoeffding's lemma. The other implications compare exp with a polynomial, and take the mean. As a loss is
    never negative, its second moment makes its lower tail sub-Gaussian. A variance and a ceiling make that
    tail sub-gamma, as in Bernstein's inequality. Conversely, the cumulant at a small s is s^2 / 2 times the
    variance, up to a term in s^3, so a sub-gamma tail bounds the variance. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Elementary Calculus Expectation Risks Chernoff.

Lemma variance_by_moments {A} (mu : law A) f : is_probability mu ->
  mean mu (fun a => (f a - mean mu f) ^ 2) = mean mu (fun a => f a ^ 2) - mean mu f ^ 2.
Proof.
  intros. rewrite (mean_ext _ _ (fun a => f a ^ 2 + (-2 * mean mu f * f a + mean mu f ^ 2))) by (intro; ring).
  rewrite mean_plus, mean_affine by assumption. ring.
Qed.

Lemma unit_loss_variance_at_most (v : R) : 1 / 4 <= v -> forall P, loss_at_most 1 P -> variance_at_most v P.
Proof.
  intros ? P bounded h. rewrite variance_by_moments by apply data_is_probability.
  assert (mean (data P) (fun z => loss P h z ^ 2) <= mean (data P) (loss P h)).
  { apply mean_le; [apply data_is_probability|]. intros z. pose proof (unit_loss_range h bounded z). nra. }
  pose proof (pow2_ge_0 (2 * mean (data P) (loss P h) - 1)). lra.
Qed.

Lemma unit_loss_second_moment_at_most (m2 : R) : 1 <= m2 ->
  forall P, loss_at_most 1 P -> second_moment_at_most m2 P.
Proof.
  intros ? P bounded h. apply mean_at_most; [apply data_is_probability|].
  intros z. pose proof (unit_loss_range h bounded z). nra.
Qed.

Lemma unit_loss_is_sub_gaussian (variance : R) : 1 / 4 <= variance ->
  forall P, loss_at_most 1 P -> is_sub_gaussian variance P.
Proof.
  intros ? P bounded h s positive. apply Rle_trans with (s ^ 2 / 8); [|nra].
  apply hoeffding_cumulant; auto using data_is_probability, unit_loss_range.
Qed.

Lemma sub_gamma_range s scale : 0 < scale -> 0 < s < 1 / scale -> 0 < scale * s < 1.
Proof. intros. assert (scale * (1 / scale) = 1) by (field; lra). nra. Qed.

Lemma sub_gaussian_implies_sub_gamma (v scale : R) : 0 < v -> 0 < scale ->
  forall P, is_sub_gaussian v P -> is_sub_gamma v scale P.
Proof.
  intros ? positive P tail h s range. pose proof (sub_gamma_range s scale positive range).
  apply Rle_trans with (1 := tail h s (proj1 range)), Rmult_le_compat_l; [nra|].
  apply Rinv_le_contravar; lra.
Qed.

Lemma unit_loss_is_sub_gamma (variance scale : R) : 1 / 4 <= variance -> 0 < scale ->
  forall P, loss_at_most 1 P -> is_sub_gamma variance scale P.
Proof. intros. apply sub_gaussian_implies_sub_gamma, unit_loss_is_sub_gaussian; assumption || lra. Qed.

Lemma exp_above_quadratic_increases a b : a <= b ->
  exp a - (1 + a + a ^ 2 / 2) <= exp b - (1 + b + b ^ 2 / 2).
Proof.
  intros. apply (le_by_derivative (fun u => exp u - (1 + u + u ^ 2 / 2)) (fun u => exp u - (1 + u))).
  - assumption.
  - intros. differentiate; [lra | field].
  - intros u _. pose proof (exp_ge_tangent u). lra.
Qed.

Lemma exp_le_quadratic u : u <= 0 -> exp u <= 1 + u + u ^ 2 / 2.
Proof. intros sign. apply exp_above_quadratic_increases in sign. rewrite exp_0 in sign. lra. Qed.

Lemma second_moment_implies_sub_gaussian (v : R) : forall P, second_moment_at_most v P -> is_sub_gaussian v P.
Proof.
  intros P moment h s ?. pose proof (data_is_probability P) as is_law. specialize (moment h).
  unfold cumulant. set (p := mean (data P) (loss P h)). apply le_of_exp.
  rewrite exp_ln by apply mean_exp_is_positive, is_law.
  apply Rle_trans with
    (mean (data P) (fun z => exp (s * p) * (s ^ 2 / 2 * loss P h z ^ 2 + (- s * loss P h z + 1)))).
  - apply mean_le; [exact is_law|]. intros z. rewrite Rmult_minus_distr_l. unfold Rminus. rewrite exp_plus.
    apply Rmult_le_compat_l; [left; apply exp_pos|]. pose proof (loss_is_nonnegative P h z).
    eapply Rle_trans; [apply exp_le_quadratic; nra | lra].
  - rewrite mean_scale, mean_plus, mean_scale, mean_affine by exact is_law. fold p.
    apply Rle_trans with (2 := exp_ge_tangent_at (s * p) _), Rmult_le_compat_l; [left; apply exp_pos | nra].
Qed.

(** A function has its minimum at 0 if its slope is a positive multiple of exp u - (1 + u + u^2 / 2). *)
Lemma minimum_from_exp_above_quadratic f factor y : (forall u, 0 < factor u) ->
  (forall u, derivable_pt_lim f u (factor u * (exp u - (1 + u + u ^ 2 / 2)))) -> f 0 <= f y.
Proof.
  intros positive derivative. destruct (Rle_or_lt 0 y) as [above | below].
  - apply (le_by_derivative f _ 0 y above (fun u _ => derivative u)). intros u ?.
    pose proof (exp_above_quadratic_increases 0 u) as sign. rewrite exp_0 in sign.
    apply Rmult_le_pos; [left; apply positive | lra].
  - destruct (MVT_cor2 f _ y 0 below (fun u _ => derivative u)) as (u & difference & ?).
    pose proof (exp_le_quadratic u). specialize (positive u).
    assert (factor u * (exp u - (1 + u + u ^ 2 / 2)) <= 0) by nra. nra.
Qed.

Lemma exp_ge_cubic y : 1 + y + y ^ 2 / 2 + y ^ 3 / 6 <= exp y.
Proof.
  enough (exp 0 - (1 + 0 + 0 ^ 2 / 2 + 0 ^ 3 / 6) <= exp y - (1 + y + y ^ 2 / 2 + y ^ 3 / 6))
    by (rewrite exp_0 in *; lra).
  apply (minimum_from_exp_above_quadratic (fun u => exp u - (1 + u + u ^ 2 / 2 + u ^ 3 / 6)) (fun _ => 1)).
  - intros. lra.
  - intros u. differentiate; lra.
Qed.

Lemma exp_le_bernstein y c : c < 1 -> y <= 3 * c -> exp y <= 1 + y + y ^ 2 / (2 * (1 - c)).
Proof.
  intros. set (f u := (3 + 2 * u + u ^ 2 / 2) / exp u + u).
  assert (minimum : f 0 <= f y).
  { apply (minimum_from_exp_above_quadratic f (fun u => / exp u)); intros u; pose proof (exp_pos u).
    - apply Rinv_0_lt_compat. assumption.
    - unfold f. differentiate; [lra .. | field; lra]. }
  pose proof (exp_pos y). unfold f in minimum. rewrite exp_0 in minimum.
  assert (cleared : (3 - y) * exp y <= 3 + 2 * y + y ^ 2 / 2).
  { apply Rmult_le_reg_r with (/ exp y); [auto using Rinv_0_lt_compat|]. rewrite Rmult_assoc, Rinv_r; lra. }
  pose proof (exp_ge_tangent y). apply Rmult_le_reg_l with (2 * (1 - c)); [lra|]. field_simplify; nra.
Qed.

(** The bound on the cumulant in Bernstein's inequality. *)
Lemma variance_implies_sub_gamma (v scale max_loss : R) : 0 < v -> 0 < max_loss -> max_loss <= 3 * scale ->
  forall P, loss_at_most max_loss P -> variance_at_most v P -> is_sub_gamma v scale P.
Proof.
  intros _ ? ? P bounded variance h s range. pose proof (data_is_probability P) as is_law.
  assert (0 < scale * s < 1) by (apply sub_gamma_range; lra).
  specialize (variance h). unfold cumulant. set (p := mean (data P) (loss P h)) in *.
  assert (p <= max_loss) by (apply mean_at_most; [exact is_law | apply bounded]).
  set (k := s ^ 2 / (2 * (1 - scale * s))). assert (0 < k) by (apply Rdiv_lt_0_compat; nra).
  eapply Rle_trans; [apply ln_le_tangent, mean_exp_is_positive, is_law|].
  apply Rle_trans with
    (mean (data P) (fun z => k * (loss P h z - p) ^ 2 + (- s * loss P h z + (1 + s * p))) - 1).
  - apply Rplus_le_compat_r, mean_le; [exact is_law|]. intros z. pose proof (loss_is_nonnegative P h z).
    eapply Rle_trans; [apply (exp_le_bernstein _ (scale * s)); [lra | nra] | unfold k; lra].
  - rewrite mean_plus, mean_scale, mean_affine by exact is_law. fold p.
    apply (Rmult_le_compat_l k) in variance; unfold k in *; lra.
Qed.

Definition central_moment P h (k : nat) : R :=
  mean (data P) (fun z => (loss P h z - mean (data P) (loss P h)) ^ k).

Lemma central_moments_below_cumulant P h s :
  1 + s ^ 2 * (central_moment P h 2 / 2 - s * central_moment P h 3 / 6) <= exp (cumulant P h s).
Proof.
  pose proof (data_is_probability P) as is_law. unfold central_moment, cumulant.
  set (p := mean (data P) (loss P h)). rewrite exp_ln by apply mean_exp_is_positive, is_law.
  apply Rle_trans with (mean (data P) (fun z => s ^ 2 / 2 * (loss P h z - p) ^ 2 +
    - s ^ 3 / 6 * (loss P h z - p) ^ 3 + (- s * loss P h z + (1 + s * p)))).
  - rewrite mean_plus, mean_affine, mean_plus, !mean_scale by exact is_law. fold p. lra.
  - apply mean_le; [exact is_law|]. intros z. apply Rle_trans with (2 := exp_ge_cubic _). lra.
Qed.

Lemma nonnegative_by_continuity f a : 0 < a -> continuity_pt f 0 ->
  (forall s, 0 < s < a -> 0 <= f s) -> 0 <= f 0.
Proof.
  intros ? continuous sign. apply le_epsilon. intros eps positive.
  destruct (continuous eps positive) as (eta & ? & close). set (s := Rmin a eta / 2).
  assert (0 < s < a /\ s < eta) by (unfold s; apply Rmin_case_strong; lra).
  specialize (close s). specialize (sign s). simpl in close. unfold D_x, no_cond, R_dist in close.
  enough (Rabs (f s - f 0) < eps) by (split_Rabs; lra). apply close. rewrite Rabs_pos_eq; repeat split; lra.
Qed.

Lemma sub_gamma_implies_variance (v scale : R) : 0 < v -> 0 < scale ->
  forall P, is_sub_gamma v scale P -> variance_at_most v P.
Proof.
  intros _ positive P tail h. change (central_moment P h 2 <= v).
  set (psi s := s ^ 2 * v / (2 * (1 - scale * s))).
  set (gap s := v / (2 * (1 - scale * s)) * exp (psi s) -
    (central_moment P h 2 / 2 - s * central_moment P h 3 / 6)).
  enough (limit : 0 <= gap 0).
  { unfold gap in limit. replace (psi 0) with 0 in limit by (unfold psi; lra).
    rewrite exp_0, Rmult_0_r in limit. lra. }
  apply (nonnegative_by_continuity gap (1 / scale)); [apply Rdiv_lt_0_compat; lra | |].
  - apply derivable_continuous_pt. eexists. unfold gap, psi, derivable_pt_abs. differentiate_term; lra.
  - intros s range. pose proof (central_moments_below_cumulant P h s).
    pose proof (exp_le_exp _ (psi s) (tail h s range)).
    pose proof (exp_ge_tangent_at (psi s) 0) as tangent. rewrite exp_0 in tangent.
    apply Rmult_le_reg_l with (s ^ 2); [apply pow_lt; lra|]. unfold gap, psi in *. lra.
Qed.
