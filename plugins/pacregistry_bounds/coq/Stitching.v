(** Stitching: a temperature may be chosen on the data from a geometric grid, if delta is split over the grid.

    Use the sub-Gaussian bound with variance 1/4, at delta/k, for each of the m <= k temperatures low r^j with
    j < m. Write c for (d + ln(k/delta)) / n. By the union bound, the true risk is at most x + lam/8 + c/lam
    at every lam of the grid. Any C in [low, low r^m] has a grid point in [C/r, C], which gives
    x + C/8 + r c/C. The best temperature, sqrt(8 c), is within a factor sqrt r of a grid point, which gives
    x + (1 + r) / (2 sqrt r) sqrt(c/2). Both statements are derived. *)

From Coq Require Import Reals Lra Lia.
From PacBayes Require Import Validity Definitions Identities Elementary Risks Confidence UnionBounds.
From PacBayes Require Import Divergence LossConditions SubGaussian.

Lemma between_grid_points (grid : nat -> R) last C : grid O <= C <= grid (S last) ->
  exists j, (j <= last)%nat /\ grid j <= C <= grid (S j).
Proof.
  induction last as [|last IH]; intros range; [exists O; auto|].
  destruct (Rle_dec C (grid (S last))).
  - destruct IH as (j & ? & ?); [lra|]. exists j. auto.
  - exists (S last). split; [lia | lra].
Qed.

Lemma geometric_grid_covers last r low C : 1 < r -> 0 < low -> low <= C -> ln (C / low) <= S last * ln r ->
  exists j, (j <= last)%nat /\ low * r ^ j <= C <= low * r ^ S j.
Proof.
  intros ? ? ? below. apply (between_grid_points (fun j => low * r ^ j)). split; [lra|].
  assert (0 < r ^ S last) by (apply pow_lt; lra).
  rewrite ln_quotient in below by lra. apply le_of_ln; [lra | nra |]. rewrite ln_mult, ln_pow; lra.
Qed.

(** The bounds at the grid points hold together, and each C in the grid's range has one just below it. *)
Lemma bound_on_geometric_grid (n : nat) (delta k m r low : R) :
  1 <= n -> 0 < delta -> 1 <= m <= k -> m <= floor m -> 1 < r -> 0 < low ->
  valid (loss_at_most 1) n delta (fun P sample => forall C, low <= C -> ln (C / low) <= m * ln r ->
    exists lam, 0 < lam /\ lam <= C <= r * lam /\
      holds_above (fun t => t * ln t) (fun x d => x + lam / 8 + (d + ln (k / delta)) / n / lam) P sample).
Proof.
  intros size ? ? ? ? ? P bounded.
  destruct (floor_as_index m) as ([|last] & whole & range); [lra | simpl in range; lra |].
  replace m with (INR (S last)) in * by lra.
  assert (share : 0 < delta / k) by (apply Rdiv_lt_0_compat; lra).
  assert (grid : forall j, 0 < low * r ^ j) by (intros; apply Rmult_lt_0_compat, pow_lt; lra).
  pose proof (unit_loss_is_sub_gaussian (1 / 4) (Rle_refl _) P bounded) as tail.
  pose proof (fun j => sub_gaussian n _ _ _ size share (grid j) P tail) as each.
  apply (weakening (finite_union_bound _ _ last each)).
  - rewrite sum_cte. replace delta with (delta / k * k) at 2 by (field; lra). apply Rmult_le_compat_l; lra.
  - intros sample _ all C above below.
    destruct (geometric_grid_covers last r low C) as (j & index & near); try assumption.
    specialize (grid j). simpl in near. exists (low * r ^ j). repeat split; try lra.
    intros rho d divergence. apply Rle_trans with (1 := all j index rho d divergence).
    replace (1 / (delta / k)) with (k / delta) by (field; lra).
    set (lam := low * r ^ j) in *. right. field. lra.
Qed.

Lemma split_complexity_nonnegative (n : nat) delta k d : 1 <= n -> 0 < delta <= k -> 0 <= d ->
  0 <= (d + ln (k / delta)) / n.
Proof.
  intros. apply Rle_mult_inv_pos; [|lra]. rewrite ln_quotient by lra.
  assert (ln delta <= ln k) by (apply ln_le_ln; lra). lra.
Qed.

Theorem stitching_linear (n : nat) (delta k m r low : R) :
  1 <= n -> 0 < delta <= 1 -> 1 <= m <= k -> m <= floor m -> 1 < r -> 0 < low ->
  valid (loss_at_most 1) n delta (fun P sample => forall C, low <= C -> ln (C / low) <= m * ln r ->
    holds_above (fun t => t * ln t) (fun x d => x + C / 8 + r * ((d + ln (k / delta)) / n) / C) P sample).
Proof.
  intros size [positive ?] count whole ratio start P bounded.
  pose proof (bound_on_geometric_grid n delta k m r _ size positive count whole ratio start) as on_grid.
  apply (weakening (on_grid P bounded)); [lra|]. intros sample _ covered C above below rho d divergence.
  destruct (covered C above below) as (lam & ? & near & at_lam).
  apply Rle_trans with (1 := at_lam rho d divergence). apply kl_divergence_nonnegative in divergence.
  set (c := (d + ln (k / delta)) / n). assert (0 <= c) by (apply split_complexity_nonnegative; lra).
  apply Rplus_le_compat; [lra|]. apply Rmult_le_reg_r with (lam * C); [nra|]. field_simplify; nra.
Qed.

(** The price of a temperature within a factor q of the best one, 4 y. *)
Lemma near_best_temperature lam c y q : 0 < lam -> 0 < q -> c <= 2 * y ^ 2 ->
  lam <= 4 * y * q <= q ^ 2 * lam -> lam / 8 + c / lam <= (1 + q ^ 2) / (2 * q) * y.
Proof.
  intros ? ? ? near. assert (4 * y <= q * lam) by nra.
  assert (0 <= (4 * y * q - lam) * (q * lam - 4 * y)) by (apply Rmult_le_pos; lra).
  assert (c * q <= 2 * y ^ 2 * q) by (apply Rmult_le_compat_r; lra).
  apply Rmult_le_reg_r with (lam * q); [apply Rmult_lt_0_compat; lra|]. field_simplify; lra.
Qed.

Lemma stitching_factor_ge_1 r : 0 < r -> 1 <= (1 + r) / (2 * sqrt r).
Proof.
  intros positive. pose proof (sqrt_lt_R0 r positive). rewrite <- (sqrt_squared r) at 1 by lra.
  pose proof (pow2_ge_0 (sqrt r - 1)). apply Rmult_le_reg_r with (sqrt r); [lra|]. field_simplify; lra.
Qed.

(** A grid that spans a factor exp span, and ends at 4 q, reaches 4 y q for every y in [exp(-span), 1]. *)
Lemma grid_reaches_best_temperature y q span : 0 < q -> 0 < y <= 1 -> - span <= ln y ->
  4 * q * exp (- span) <= 4 * y * q /\ ln (4 * y * q / (4 * q * exp (- span))) <= span.
Proof.
  intros ? ? above. pose proof (exp_pos (- span)). split.
  - apply exp_le_exp in above. rewrite exp_ln in above; nra.
  - replace (4 * y * q / (4 * q * exp (- span))) with (y / exp (- span)) by (field; lra).
    rewrite ln_quotient, ln_exp by lra. pose proof (ln_le_tangent y). lra.
Qed.

(** Any larger number may stand for the complexity. Above 2 the bound exceeds 1, and needs no grid. *)
Theorem stitching_square_root (n : nat) (delta k m r minimum : R) :
  1 <= n -> 0 < delta <= 1 -> 1 <= m <= k -> m <= floor m -> 1 < r -> 0 < minimum ->
  0 <= ln (minimum / 2) + 2 * m * ln r ->
  valid (loss_at_most 1) n delta (fun P sample => forall c, minimum <= c ->
    holds_above (fun t => t * ln t)
      (fun x d => x + (1 + r) / (2 * sqrt r) * sqrt (Rmax c ((d + ln (k / delta)) / n) / 2)) P sample).
Proof.
  intros size [positive _] count whole ratio ? wide P bounded.
  assert (root : 0 < sqrt r) by (apply sqrt_lt_R0; lra).
  assert (start : 0 < 4 * sqrt r * exp (- (m * ln r))) by (apply Rmult_lt_0_compat; [lra | apply exp_pos]).
  pose proof (bound_on_geometric_grid n delta k m r _ size positive count whole ratio start) as on_grid.
  apply (weakening (on_grid P bounded)); [lra|]. intros sample _ covered c ? rho d divergence.
  set (complexity := (d + ln (k / delta)) / n).
  pose proof (Rmax_l c complexity). pose proof (Rmax_r c complexity). set (y := sqrt (Rmax c complexity / 2)).
  destruct (Rle_dec y 1).
  - assert (0 < y) by (apply sqrt_lt_R0; lra).
    assert (ln (minimum / 2) <= 2 * ln y).
    { unfold y. rewrite ln_of_sqrt by lra. pose proof (ln_le_ln (minimum / 2) (Rmax c complexity / 2)). lra. }
    destruct (grid_reaches_best_temperature y (sqrt r) (m * ln r)) as [above below]; try lra.
    destruct (covered _ above below) as (lam & ? & near & at_lam).
    apply Rle_trans with (1 := at_lam rho d divergence). rewrite Rplus_assoc. apply Rplus_le_compat_l.
    replace (1 + r) with (1 + sqrt r ^ 2) by (rewrite sqrt_squared; lra).
    apply near_best_temperature; try assumption; unfold y; rewrite sqrt_squared; fold y complexity; lra.
  - pose proof (true_risk_at_most rho bounded). pose proof (empirical_risk_nonnegative rho sample).
    assert (1 * 1 <= (1 + r) / (2 * sqrt r) * y); [|lra].
    apply Rmult_le_compat; try apply stitching_factor_ge_1; lra.
Qed.
