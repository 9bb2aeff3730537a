(** A union bound over the whole part of the divergence: the temperature may follow d.

    Give the level j = 0, 1, ... the failure probability 1 / odds(j), where these sum to at most delta. Use
    the sub-Gaussian bound there, at the temperature that is best for d = j + 1, which is known before the
    data. By the union bound all of these hold together. A posterior with j <= d < j + 1 then has a true risk
    of at most x + sqrt(2 variance (j + 1 + ln odds(j)) / n). If the odds grow, d may stand for j. Both
    statements are derived. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Identities Elementary Confidence UnionBounds Divergence.
From PacBayes Require Import InverseSquares SubGaussian.

(** The sub-Gaussian bound at the temperature that is best for the divergence [level]. *)
Lemma bound_up_to_level (n : nat) variance level odds : 1 <= n -> 0 < variance -> 0 < level -> 1 <= odds ->
  valid (is_sub_gaussian variance) n (1 / odds) (fun P sample => forall (rho : posterior P) d,
    divergence_at_most rho (fun t => t * ln t) d -> d <= level ->
    true_risk rho <= empirical_risk rho sample + sqrt (2 * variance * (level + ln odds) / n)).
Proof.
  intros size ? ? ? P tail. assert (0 <= ln odds) by (rewrite <- ln_1; apply ln_le_ln; lra).
  assert (0 < 2 * variance * (level + ln odds) / n) by (apply Rdiv_lt_0_compat; nra).
  set (gap := sqrt (2 * variance * (level + ln odds) / n)). assert (0 < gap) by (apply sqrt_lt_R0; lra).
  assert (square : level + ln odds = gap ^ 2 * n / (2 * variance)).
  { unfold gap. rewrite sqrt_squared by lra. field. lra. }
  assert (share : 0 < 1 / odds) by (apply Rdiv_lt_0_compat; lra).
  assert (best : 0 < gap / variance) by (apply Rdiv_lt_0_compat; lra).
  apply (weakening (sub_gaussian n _ _ variance size share best P tail)); [lra|].
  intros sample _ bounded rho d (v & values & below) ?.
  eapply Rle_trans; [apply (bounded rho level); exists v; split; [exact values | lra]|].
  replace (1 / (1 / odds)) with odds by (field; lra). rewrite square. right. field. lra.
Qed.

Lemma bound_over_levels (n : nat) delta variance (odds : R -> R) : 1 <= n -> 0 < variance ->
  (forall u v, 0 <= u <= v -> 1 <= odds u <= odds v) ->
  (forall last, sum_f_R0 (fun j => 1 / odds j) last <= delta) ->
  valid (is_sub_gaussian variance) n delta
    (holds_above (fun t => t * ln t) (fun x d => x + sqrt (2 * variance * (d + 1 + ln (odds d)) / n))).
Proof.
  intros size positive growing total P tail.
  assert (level : forall j : nat, 0 < j + 1) by (intros j; pose proof (pos_INR j); lra).
  assert (large : forall j : nat, 1 <= odds j).
  { intros j. apply (growing j j). pose proof (pos_INR j). lra. }
  pose proof (fun j => bound_up_to_level n variance _ _ size positive (level j) (large j) P tail) as each.
  apply (weakening (countable_union_bound _ _ each total)); [lra|]. intros sample _ all rho d divergence.
  destruct (floor_as_index d (kl_divergence_nonnegative divergence)) as (j & _ & above & below).
  apply Rle_trans with (1 := all j rho d divergence (Rlt_le _ _ below)).
  assert (ln (odds j) <= ln (odds d)) by (destruct (growing j d); auto using pos_INR; apply ln_le_ln; lra).
  apply Rplus_le_compat_l, sqrt_le_sqrt, Rmult_le_compat_r; [left; apply Rinv_0_lt_compat; lra|].
  apply Rmult_le_compat_l; lra.
Qed.

Lemma odds_grow delta u v : 0 < delta -> delta <= u <= v -> 1 <= u / delta <= v / delta.
Proof. intros. split; apply Rmult_le_reg_r with delta; try field_simplify; lra. Qed.

Lemma telescoping_shares delta last : 0 < delta ->
  sum_f_R0 (fun j => 1 / ((j + 1) * (j + 2) / delta)) last = delta - delta / (last + 2).
Proof.
  intros. induction last as [|last IH]; [simpl; field; lra|].
  rewrite tech5, IH, S_INR. pose proof (pos_INR last). field. lra.
Qed.

Theorem levels_telescoping (n : nat) (delta variance : R) : 1 <= n -> 0 < delta <= 1 -> 0 < variance ->
  valid (is_sub_gaussian variance) n delta
    (holds_above (fun t => t * ln t)
      (fun x d => x + sqrt (2 * variance * (d + 1 + ln ((d + 1) * (d + 2) / delta)) / n))).
Proof.
  intros. apply (bound_over_levels n delta variance (fun d => (d + 1) * (d + 2) / delta)); try assumption.
  - intros u v ?. apply odds_grow; nra.
  - intros last. rewrite telescoping_shares by lra. pose proof (pos_INR last).
    assert (0 < delta / (last + 2)) by (apply Rdiv_lt_0_compat; lra). lra.
Qed.

Theorem levels_inverse_squares (n : nat) (delta variance : R) : 1 <= n -> 0 < delta <= 1 -> 0 < variance ->
  valid (is_sub_gaussian variance) n delta
    (holds_above (fun t => t * ln t)
      (fun x d => x + sqrt (2 * variance * (d + 1 + ln (PI ^ 2 * (d + 1) ^ 2 / (6 * delta))) / n))).
Proof.
  intros. pose proof PI_gt_3. assert (9 <= PI ^ 2) by nra.
  apply (bound_over_levels n delta variance (fun d => PI ^ 2 * (d + 1) ^ 2 / (6 * delta))); try assumption.
  - intros u v ?. assert (1 <= (u + 1) ^ 2 <= (v + 1) ^ 2) by nra. apply odds_grow; nra.
  - intros last. replace delta with (6 * delta / PI ^ 2 * (PI ^ 2 / 6)) at 1 by (field; lra).
    rewrite (sum_eq _ (fun j => 1 / (j + 1) ^ 2 * (6 * delta / PI ^ 2))), <- scal_sum.
    + apply Rmult_le_compat_l; [apply Rle_mult_inv_pos; lra | apply inverse_squares_at_one].
    + intros j _. pose proof (pos_INR j). field. lra.
Qed.
