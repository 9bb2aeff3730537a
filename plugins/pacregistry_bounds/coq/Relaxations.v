(** Closed forms above the kl inverse.

    Pinsker's inequality follows from Hoeffding's lemma. The others come from the slope of kl x p in p, which
    is (p - x) / (p (1 - p)). Along a parabola it gives the derived bound
    x + sqrt (2 x (1 - x) c) + (1 - x) c, which is below four of the closed forms. Along a line it gives the
    inequality of Bretagnolle and Huber. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Identities Elementary Calculus CatoniFunction KlInverse.

(** The variational formula at C = 4 (p - x), and Hoeffding's lemma. *)
Lemma kl_ge_pinsker x p : 0 <= x < p -> p < 1 -> 2 * (p - x) ^ 2 <= kl x p.
Proof.
  intros. pose proof (kl_ge_variational x p (4 * (p - x))). pose proof (hoeffding_lemma (4 * (p - x)) p).
  unfold catoni_comparator in *. lra.
Qed.

Fact klinv_le_pinsker x c : 0 <= x <= 1 -> 0 <= c -> klinv x c <= x + sqrt (c / 2).
Proof.
  intros. pose proof (sqrt_pos (c / 2)). apply klinv_le_upper_bound; [lra|]. intros p ? ?.
  enough (p - x <= sqrt (c / 2)) by lra. apply le_sqrt_of_square. pose proof (kl_ge_pinsker x p). lra.
Qed.

(** The slope criterion: along a curve p from x, kl x p stays above a function k that grows no faster. *)
Lemma kl_ge_by_slope x p p' k k' T : 0 <= T -> p 0 = x -> k 0 = 0 ->
  (forall t, 0 <= t <= T -> 0 < p t < 1) ->
  (forall t, 0 <= t <= T -> derivable_pt_lim p t (p' t) /\ derivable_pt_lim k t (k' t)) ->
  (forall t, 0 < t < T -> k' t * (p t * (1 - p t)) <= (p t - x) * p' t) -> k T <= kl x (p T).
Proof.
  intros ? p_start k_start inside derivatives slopes.
  pose proof (inside 0) as x_inside. rewrite p_start in x_inside.
  rewrite kl_as_entropies by (try apply inside; lra).
  set (gap := fun t => - x * ln (p t) - (1 - x) * ln (1 - p t) - k t).
  enough (growth : gap 0 <= gap T) by (unfold gap in growth; rewrite p_start, k_start in growth; lra).
  apply (le_by_derivative gap (fun t => ((p t - x) * p' t - k' t * (p t * (1 - p t))) / (p t * (1 - p t)))).
  - assumption.
  - intros t range. destruct (derivatives t range) as [dp dk]. specialize (inside t range).
    eapply derivative_is.
    + apply (derivable_pt_lim_minus (fun t => - x * ln (p t) - (1 - x) * ln (1 - p t)) k); [|exact dk].
      apply (derivable_pt_lim_comp p (fun u => - x * ln u - (1 - x) * ln (1 - u))); [exact dp|].
      differentiate_term; lra.
    + cbv beta. field. lra.
  - intros t range. specialize (slopes t range). apply Rle_mult_inv_pos; [lra|].
    specialize (inside t). apply Rmult_lt_0_compat; lra.
Qed.

(** Along p = x + a t + b t^2 against k = c t^2, using p (1 - p) <= p (1 - x). *)
Lemma kl_ge_along_parabola x c a b : 0 < x -> 0 <= c -> 0 <= a -> x + a + b < 1 ->
  a ^ 2 = 2 * x * (1 - x) * c -> b = (1 - x) * c -> 0 <= b -> c <= kl x (x + a + b).
Proof.
  intros ? ? ? ? a_square b_value ?.
  replace c with (c * 1 ^ 2) by ring. replace (x + a + b) with (x + a * 1 + b * 1 ^ 2) by ring.
  apply (kl_ge_by_slope x (fun t => x + a * t + b * t ^ 2) (fun t => a + 2 * b * t)
    (fun t => c * t ^ 2) (fun t => 2 * c * t)); [lra | ring | ring | ..].
  - intros t ?. clear a_square b_value. assert (0 <= t ^ 2 <= 1) by nra. nra.
  - intros t _. split; differentiate; ring.
  - intros t ?. set (p := x + a * t + b * t ^ 2).
    assert (identity : (p - x) * (a + 2 * b * t) =
      2 * c * t * (p * (1 - p)) + t * (a ^ 2 - 2 * x * (1 - x) * c) + a * b * t ^ 2 + 2 * c * t * p * (p - x))
      by (unfold p; rewrite b_value; ring).
    rewrite identity, a_square. clear identity a_square b_value. assert (x <= p) by (unfold p; nra).
    assert (0 <= a * b * t ^ 2) by (repeat apply Rmult_le_pos; lra).
    assert (0 <= 2 * c * t * p * (p - x)) by (repeat apply Rmult_le_pos; lra). lra.
Qed.

(** Derived, from the slope of kl along a parabola. *)
Fact klinv_le_parabola x c : 0 <= x <= 1 -> 0 <= c ->
  klinv x c <= x + sqrt (2 * x * (1 - x) * c) + (1 - x) * c.
Proof.
  intros range nonnegative. pose proof (sqrt_pos (2 * x * (1 - x) * c)).
  assert (0 <= (1 - x) * c) by nra.
  destruct (Rle_or_lt 1 (x + sqrt (2 * x * (1 - x) * c) + (1 - x) * c)).
  { pose proof (klinv_le_1 x c range). lra. }
  destruct (Req_dec x 0) as [-> | ?].
  { rewrite klinv_at_zero by assumption. pose proof (exp_ge_tangent (- c)). lra. }
  destruct (Req_dec c 0) as [-> | ?].
  { pose proof (klinv_le_pinsker x 0 range nonnegative) as at_zero.
    replace (0 / 2) with 0 in at_zero by field. rewrite sqrt_0 in at_zero. lra. }
  assert (0 < (1 - x) * c) by (apply Rmult_lt_0_compat; lra).
  apply klinv_le; [lra | assumption|]. apply kl_ge_along_parabola; try lra.
  apply sqrt_squared. repeat apply Rmult_le_pos; lra.
Qed.

(** [klinv_le_parabola], with both terms enlarged. *)
Lemma klinv_le_root_and_linear x c square linear : 0 <= x <= 1 -> 0 <= c ->
  2 * x * (1 - x) * c <= square -> (1 - x) * c <= linear -> klinv x c <= x + sqrt square + linear.
Proof.
  intros range nonnegative larger ?. apply sqrt_le_sqrt in larger.
  pose proof (klinv_le_parabola x c range nonnegative). lra.
Qed.

Fact klinv_le_mixed_rate x c : 0 <= x <= 1 -> 0 <= c -> klinv x c <= x + sqrt (2 * x * c) + c.
Proof. intros. apply klinv_le_root_and_linear; nra. Qed.

Fact klinv_le_refined_pinsker x c : 0 <= x <= 1 -> 0 <= c -> klinv x c <= x + c + sqrt (2 * x * c + c ^ 2).
Proof.
  intros. enough (klinv x c <= x + sqrt (2 * x * c + c ^ 2) + c) by lra. apply klinv_le_root_and_linear; nra.
Qed.

Fact klinv_le_variance x c : 0 <= x <= 1 -> 0 <= c -> klinv x c <= x + sqrt (2 * x * (1 - x) * c) + c.
Proof. intros. apply klinv_le_root_and_linear; nra. Qed.

Fact klinv_le_two_sided_pinsker x c : 0 <= x <= 1 -> 0 <= c ->
  klinv x c <= (sqrt (x + c * (1 - x) / 2) + sqrt (c * (1 - x) / 2)) ^ 2.
Proof.
  intros. set (h := c * (1 - x) / 2). assert (0 <= h) by (unfold h; nra).
  replace ((sqrt (x + h) + sqrt h) ^ 2) with (x + sqrt (2 ^ 2 * (x + h) * h) + 2 * h).
  - apply klinv_le_root_and_linear; unfold h; [assumption | assumption | |lra].
    pose proof (pow2_ge_0 (c * (1 - x))). lra.
  - rewrite !sqrt_mult, sqrt_pow2 by lra. pose proof (sqrt_squared (x + h)). pose proof (sqrt_squared h). lra.
Qed.

(** Along p = x + t against k = - ln (1 - t^2), using 2 p (1 - p) <= 1 - p^2. *)
Lemma kl_ge_bretagnolle_huber x p : 0 <= x < p -> p < 1 -> - ln (1 - (p - x) ^ 2) <= kl x p.
Proof.
  intros [[? | <-] ?] ?.
  - replace p with (x + (p - x)) at 2 by ring.
    apply (kl_ge_by_slope x (fun t => x + t) (fun _ => 1)
      (fun t => - ln (1 - t ^ 2)) (fun t => 2 * t / (1 - t ^ 2))); [lra | ring | ..].
    + replace (1 - 0 ^ 2) with 1 by ring. rewrite ln_1. ring.
    + intros. lra.
    + intros t ?. assert (0 < 1 - t ^ 2) by nra. split; differentiate; [ring | assumption | field; lra].
    + intros t ?. assert (positive : 0 < 1 - t ^ 2) by nra.
      assert (2 * (x + t) * (1 - (x + t)) <= 1 - t ^ 2) by (pose proof (pow2_ge_0 (1 - x - t)); nra).
      apply Rmult_le_reg_l with (1 := positive). field_simplify; nra.
  - rewrite kl_from_zero by assumption. apply Ropp_le_contravar, ln_le_ln; nra.
Qed.

Fact klinv_le_bretagnolle_huber x c : 0 <= x <= 1 -> 0 <= c -> klinv x c <= x + sqrt (1 - exp (- c)).
Proof.
  intros. pose proof (sqrt_pos (1 - exp (- c))). apply klinv_le_upper_bound; [lra|]. intros p ? ?.
  enough (p - x <= sqrt (1 - exp (- c))) by lra. apply le_sqrt_of_square.
  enough (exp (- c) <= 1 - (p - x) ^ 2) by lra. rewrite <- (exp_ln (1 - (p - x) ^ 2)) by nra.
  apply exp_le_exp. pose proof (kl_ge_bretagnolle_huber x p). lra.
Qed.
