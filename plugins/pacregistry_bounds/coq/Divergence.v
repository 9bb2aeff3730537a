(** Divergences: their range, upper bounds on them, and the change of measure.

    A divergence is the prior mean of D(density), and a density has mean 1. So each result here is an
    inequality in t between D and a line, taken at t = density and averaged under the prior. It is assumed for
    t > 0 alone, and passes to t = 0 in the limit. D need not be convex. *)

From Coq Require Import Reals Lra.
From PacBayes Require Import Validity Expectation Elementary.

(** v is at least D(t). At t = 0 that is the upper limit, so that an inequality for t > 0 carries over. *)
Definition value_at_most (D : R -> R) (t v : R) : Prop :=
  0 < t /\ D t <= v \/
  t = 0 /\ forall eps, 0 < eps -> exists eta, 0 < eta /\ forall s, 0 < s < eta -> D s < v + eps.

Definition divergence_at_most {P} (rho : posterior P) (D : R -> R) (u : R) : Prop :=
  exists v, (forall h, value_at_most D (density rho h) (v h)) /\ mean (prior P) v <= u.

(** The event [holds D b], where any upper bound on the divergence may stand for it. *)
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

Lemma divergence_by_line {P} {rho : posterior P} {D u} D' a c e : divergence_at_most rho D u -> 0 <= a ->
  (forall t, 0 < t -> D' t <= a * D t + c * (t - 1) + e) -> divergence_at_most rho D' (a * u + e).
Proof.
  intros (v & values & total) nonnegative line.
  exists (fun h => a * v h + c * (density rho h - 1) + e). split.
  - intros h. apply (value_by_line D' a c e (values h) nonnegative line).
  - rewrite !mean_plus, !mean_scale, mean_centred_density, mean_const by apply prior_is_probability. nra.
Qed.

(** The change of measure, in the form of the Fenchel-Young inequality. *)
Lemma change_of_measure {P} {rho : posterior P} {D u} f conjugate : divergence_at_most rho D u ->
  (forall h t, 0 < t -> t * f h - D t <= conjugate h) -> posterior_mean rho f <= u + mean (prior P) conjugate.
Proof.
  intros (v & values & total) young. apply Rle_trans with (mean (prior P) (fun h => v h + conjugate h)).
  - apply mean_le; [apply prior_is_probability|]. intros h.
    enough (f h - conjugate h + f h * (density rho h - 1) <= v h) by lra.
    apply (value_above_line _ _ (values h)). intros t positive. specialize (young h t positive). lra.
  - rewrite mean_plus. lra.
Qed.

(** The convex conjugate of t ln t is exp (y - 1). *)
Lemma entropy_conjugate t y : 0 < t -> t * y - t * ln t <= exp (y - 1).
Proof.
  intros. replace (y - 1) with (ln t + (y - 1 - ln t)) by ring. rewrite exp_plus, exp_ln by assumption.
  pose proof (exp_ge_tangent (y - 1 - ln t)). nra.
Qed.

(** By Jensen's inequality, from the tangent to exp at the mean of f. *)
Lemma mean_exp_is_positive {A} (mu : law A) f : is_probability mu -> 0 < mean mu (fun a => exp (f a)).
Proof.
  intros is_law. set (m := mean mu f).
  apply Rlt_le_trans with (mean mu (fun a => exp m * f a + exp m * (1 - m))).
  - rewrite mean_affine by exact is_law. fold m. pose proof (exp_pos m). lra.
  - apply mean_le; [exact is_law|]. intros a.
    replace (f a) with (m + (f a - m)) at 2 by ring. rewrite exp_plus.
    pose proof (exp_pos m). pose proof (exp_ge_tangent (f a - m)). nra.
Qed.

(** The inequality of Donsker and Varadhan. *)
Lemma donsker_varadhan {P} {rho : posterior P} {u} f limit : divergence_at_most rho (fun t => t * ln t) u ->
  mean (prior P) (fun h => exp (f h)) <= limit -> posterior_mean rho f <= u + ln limit.
Proof.
  intros divergence moment. pose proof (mean_exp_is_positive _ f (prior_is_probability P)) as positive.
  apply ln_le_ln in moment; [|exact positive]. set (Z := mean (prior P) (fun h => exp (f h))) in *.
  (* Adding a multiple of t - 1 to D changes no divergence, and normalises the conjugate. *)
  assert (shifted : divergence_at_most rho (fun t => t * ln t + (ln Z - 1) * (t - 1)) (1 * u + 0))
    by (apply (divergence_by_line _ 1 (ln Z - 1) 0 divergence); intros; lra).
  eapply Rle_trans; [apply (change_of_measure f (fun h => / Z * exp (f h) + (ln Z - 1)) shifted)|].
  - intros h t t_positive. pose proof (entropy_conjugate t (f h - ln Z + 1) t_positive) as young.
    replace (f h - ln Z + 1 - 1) with (f h + - ln Z) in young by ring.
    rewrite exp_plus, exp_Ropp, exp_ln in young by exact positive. lra.
  - rewrite mean_affine by apply prior_is_probability. fold Z. rewrite Rinv_l; lra.
Qed.

Lemma kl_divergence_nonnegative {P} {rho : posterior P} {u} :
  divergence_at_most rho (fun t => t * ln t) u -> 0 <= u.
Proof.
  intros divergence. apply (divergence_bound_above_line 1 0 divergence). intros t positive.
  pose proof (entropy_conjugate t 1 positive) as young.
  rewrite Rminus_diag_eq with (r1 := 1), exp_0 in young; lra.
Qed.
