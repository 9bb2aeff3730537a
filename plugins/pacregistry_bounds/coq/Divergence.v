(** Divergences: their range, and upper bounds on them.

    A divergence is the prior mean of D(density), and a density has mean 1. So each result here is an
    inequality in t between D and a line, taken at t = density and averaged under the prior. It is assumed for
    t > 0 alone, and passes to t = 0 in the limit. D need not be convex. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Definitions Elementary Expectation.

(** v is at least D(t), where D(0) is the upper limit. So an inequality for t > 0 carries over to 0. *)
Definition value_at_most (D : R -> R) (t v : R) : Prop :=
  0 < t /\ D t <= v \/
  t = 0 /\ forall eps, 0 < eps -> exists eta, 0 < eta /\ forall s, 0 < s < eta -> D s < v + eps.

(** u is at least the divergence of rho. *)
Definition divergence_at_most {P} (rho : posterior P) (D : R -> R) (u : R) : Prop :=
  exists v, (forall h, value_at_most D (density rho h) (v h)) /\ mean (prior P) v <= u.

(** The event [holds D b], where any upper bound on the divergence may stand for it. Throughout, a bound b is
    written as a function of x, the empirical risk, and d, the divergence. *)
Definition holds_above (D : R -> R) (b : R -> R -> R) (P : problem) (sample : list (example P)) : Prop :=
  forall (rho : posterior P) u, divergence_at_most rho D u ->
    true_risk rho <= b (empirical_risk rho sample) u.

Lemma value_at_most_itself {D t v} : has_value D t v -> value_at_most D t v.
Proof.
  intros [[? ?] | [zero limit]]; [left; lra | right]. split; [exact zero|].
  intros eps positive. destruct (limit eps positive) as (eta & ? & close). exists eta. split; [assumption|].
  intros s small. destruct (Rabs_def2 _ _ (close s small)). lra.
Qed.

Lemma has_value_opposite {D t v} : has_value D t v -> has_value (fun s => - D s) t (- v).
Proof.
  intros [[? ?] | [zero limit]]; [left; lra | right]. split; [exact zero|].
  intros eps positive. destruct (limit eps positive) as (eta & ? & close). exists eta. split; [assumption|].
  intros s small. destruct (Rabs_def2 _ _ (close s small)). apply Rabs_def1; lra.
Qed.

Lemma multiple_is_small c eps : 0 < eps -> exists eta, 0 < eta /\ forall s, 0 < s < eta -> c * s < eps.
Proof.
  intros. destruct (Rle_or_lt c 0).
  - exists 1. split; intros; nra.
  - exists (eps / c). split; [apply Rdiv_lt_0_compat; assumption|].
    intros s ?. replace eps with (c * (eps / c)) by (field; lra). apply Rmult_lt_compat_l; lra.
Qed.

(** An inequality between D' and D for t > 0 holds between their values at t = 0 too. *)
Lemma value_by_line {D t v} D' a c e : value_at_most D t v -> 0 <= a ->
  (forall s, 0 < s -> D' s <= a * D s + c * (s - 1) + e) -> value_at_most D' t (a * v + c * (t - 1) + e).
Proof.
  intros [[positive ?] | [-> limit]] ? line.
  - left. specialize (line t positive). nra.
  - right. split; [reflexivity|]. intros eps ?.
    destruct (multiple_is_small a (eps / 2)) as (gap & ? & first_half); [lra|].
    destruct (multiple_is_small c (eps / 2)) as (eta & ? & second_half); [lra|].
    destruct (limit (gap / 2)) as (eta' & ? & close); [lra|].
    exists (Rmin eta eta'). split; [apply Rmin_pos; assumption|].
    intros s [positive small]. apply Rmin_Rgt_l in small.
    assert (a * (gap / 2) < eps / 2) by (apply first_half; lra).
    assert (c * s < eps / 2) by (apply second_half; lra).
    assert (a * D s <= a * (v + gap / 2)) by (apply Rmult_le_compat_l, Rlt_le, close; lra).
    specialize (line s positive). lra.
Qed.

Lemma value_above_line {D t v} slope e : value_at_most D t v ->
  (forall s, 0 < s -> e + slope * (s - 1) <= D s) -> e + slope * (t - 1) <= v.
Proof.
  intros value line. destruct (value_by_line (fun _ => 0) 1 (- slope) (- e) value) as [? | [-> limit]].
  - lra.
  - intros s positive. specialize (line s positive). lra.
  - lra.
  - apply le_epsilon. intros eps positive. destruct (limit eps positive) as (eta & ? & close).
    specialize (close (eta / 2)). lra.
Qed.

Lemma divergence_at_most_itself {P} {rho : posterior P} {D d} :
  has_divergence rho D d -> divergence_at_most rho D d.
Proof. intros (v & values & ->). exists v. split; [intros h; apply value_at_most_itself, values | lra]. Qed.

Lemma holds_above_holds D b P sample : holds_above D b P sample -> holds D b P sample.
Proof. intros above rho d divergence. apply above, divergence_at_most_itself, divergence. Qed.

Lemma divergence_is_attained {P} {rho : posterior P} {D d} : has_divergence rho D d -> is_attained D d.
Proof. intros divergence. exists P, rho. exact divergence. Qed.

Lemma mean_centred_density {P} (rho : posterior P) : mean (prior P) (fun h => density rho h - 1) = 0.
Proof.
  unfold Rminus. rewrite mean_plus, density_has_mean_one, mean_const by apply prior_is_probability. ring.
Qed.

Lemma divergence_bound_above_line {P} {rho : posterior P} {D u} slope e : divergence_at_most rho D u ->
  (forall t, 0 < t -> e + slope * (t - 1) <= D t) -> e <= u.
Proof.
  intros (v & values & total) line. apply Rle_trans with (2 := total).
  apply Rle_trans with (mean (prior P) (fun h => slope * (density rho h - 1) + e)).
  - rewrite mean_affine, mean_centred_density by apply prior_is_probability. lra.
  - apply mean_le; [apply prior_is_probability|]. intros h.
    pose proof (value_above_line slope e (values h) line). lra.
Qed.

Lemma divergence_above_line {D d} slope e : is_attained D d ->
  (forall t, 0 < t -> e + slope * (t - 1) <= D t) -> e <= d.
Proof.
  intros (P & rho & divergence).
  apply (divergence_bound_above_line _ _ (divergence_at_most_itself divergence)).
Qed.

Lemma kl_divergence_nonnegative {P} {rho : posterior P} {u} :
  divergence_at_most rho (fun t => t * ln t) u -> 0 <= u.
Proof.
  intros divergence. apply (divergence_bound_above_line 1 0 divergence). intros t positive.
  pose proof (entropy_conjugate t 1 positive) as young.
  rewrite Rminus_diag_eq with (r1 := 1), exp_0 in young; lra.
Qed.

Lemma power_divergence_at_least_1 {P} {rho : posterior P} {alpha u} : 1 < alpha ->
  divergence_at_most rho (fun t => power t alpha) u -> 1 <= u.
Proof.
  intros ? divergence. apply (divergence_bound_above_line alpha 1 divergence).
  intros. apply power_ge_tangent; lra.
Qed.

Lemma is_attained_opposite {D d} : is_attained D d -> is_attained (fun t => - D t) (- d).
Proof.
  intros (P & rho & v & values & ->). exists P, rho, (fun h => - v h). split.
  - intros h. apply has_value_opposite, values.
  - rewrite (mean_ext _ (fun h => - v h) (fun h => -1 * v h)), mean_scale by (intros; ring). ring.
Qed.

Lemma divergence_below_line {D d} slope e : is_attained D d ->
  (forall t, 0 < t -> D t <= e + slope * (t - 1)) -> d <= e.
Proof.
  intros attained line.
  apply Ropp_le_cancel, (divergence_above_line (- slope) _ (is_attained_opposite attained)).
  intros t positive. specialize (line t positive). lra.
Qed.

(** A comparison of D' with D, up to a multiple of t - 1, gives one of their divergences. *)
Lemma divergence_by_line {P} {rho : posterior P} {D u} D' a c e : divergence_at_most rho D u -> 0 <= a ->
  (forall t, 0 < t -> D' t <= a * D t + c * (t - 1) + e) -> divergence_at_most rho D' (a * u + e).
Proof.
  intros (v & values & total) nonnegative line.
  exists (fun h => a * v h + c * (density rho h - 1) + e). split.
  - intros h. apply (value_by_line D' a c e (values h) nonnegative line).
  - rewrite !mean_plus, !mean_scale, mean_centred_density, mean_const by apply prior_is_probability. nra.
Qed.
