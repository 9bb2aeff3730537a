(** The inverse of the binary kl.

    For p above x, kl x p increases strictly with p, so [le_klinv] and [klinv_le] compare the supremum with a
    point. The variational formula says that kl x p is then the supremum of Catoni's comparators over the
    temperatures C > 0. So klinv is the infimum of Catoni's functions. *)

From Coq Require Import Reals Rlogic Lra.
From PacBayes Require Import Validity Definitions Identities Elementary CatoniFunction.

Lemma klinv_is_lub x c : is_lub (fun p => p = x \/ x <= p < 1 /\ kl x p <= c) (klinv x c).
Proof.
  unfold klinv, supremum. destruct (sig_not_dec _) as [? | never]; [apply proj2_sig|].
  destruct never. split; [exists (Rmax x 1) | exists x; tauto].
  intros p ?. apply Rmax_Rle. lra.
Qed.

Lemma klinv_le_upper_bound x c q : x <= q -> (forall p, x < p < 1 -> kl x p <= c -> p <= q) -> klinv x c <= q.
Proof.
  intros ? upper. apply klinv_is_lub. intros p member. specialize (upper p). lra.
Qed.

Lemma le_klinv x c p : 0 <= x <= 1 -> p < 1 -> (x < p -> kl x p <= c) -> p <= klinv x c.
Proof.
  intros. destruct (klinv_is_lub x c) as [upper _]. pose proof (upper x). pose proof (upper p). lra.
Qed.

(** kl is a cross-entropy minus an entropy. *)
Lemma kl_as_entropies x p : 0 <= x <= 1 -> 0 < p < 1 ->
  kl x p = x * ln x + (1 - x) * ln (1 - x) - x * ln p - (1 - x) * ln (1 - p).
Proof.
  assert (term : forall u v, 0 <= u -> 0 < v -> u * ln (u / v) = u * (ln u - ln v)).
  { intros u v [? | <-] ?; [rewrite ln_quotient by assumption|]; ring. }
  intros. unfold kl. rewrite !term by lra. ring.
Qed.

Lemma kl_from_zero p : p < 1 -> kl 0 p = - ln (1 - p).
Proof. intros. unfold kl. rewrite Rminus_0_r, (ln_quotient 1), ln_1 by lra. ring. Qed.

(** The function kl x is above its tangent at p, whose slope is positive. *)
Lemma kl_strictly_increasing x p q : 0 <= x < p -> p < q < 1 -> kl x p < kl x q.
Proof.
  intros. rewrite !kl_as_entropies by lra.
  assert (tangent : forall w u v, 0 <= w -> 0 < u -> 0 < v -> w * (ln v - ln u) <= w * (v / u - 1)).
  { intros. rewrite <- ln_quotient by assumption.
    apply Rmult_le_compat_l, ln_le_tangent, Rdiv_lt_0_compat; lra. }
  pose proof (tangent x p q). pose proof (tangent (1 - x) (1 - p) (1 - q)).
  assert (rise : 0 < (q - p) * (p - x) / (p * (1 - p))).
  { apply Rdiv_lt_0_compat; apply Rmult_lt_0_compat; lra. }
  replace ((q - p) * (p - x) / (p * (1 - p)))
    with (- x * (q / p - 1) - (1 - x) * ((1 - q) / (1 - p) - 1)) in rise by (field; lra).
  lra.
Qed.

Lemma klinv_le x c p : 0 <= x < p -> p < 1 -> c <= kl x p -> klinv x c <= p.
Proof.
  intros. apply klinv_le_upper_bound; [lra|]. intros q ? ?. pose proof (kl_strictly_increasing x p q). lra.
Qed.

(** The Fenchel-Young inequality for one term of kl. *)
Lemma kl_term_ge x p s : 0 <= x -> 0 < p -> x * s + x - p * exp s <= x * ln (x / p).
Proof.
  intros [? | <-] ?; [|pose proof (exp_pos s); nra].
  pose proof (entropy_conjugate (x / p) (s + 1)) as young. replace (s + 1 - 1) with s in young by ring.
  apply (Rmult_le_compat_l p) in young; [field_simplify in young; lra | lra | apply Rdiv_lt_0_compat; lra].
Qed.

(** One half of the variational formula. *)
Lemma kl_ge_variational x p C : 0 <= x <= 1 -> 0 < p < 1 -> catoni_comparator C x p <= kl x p.
Proof.
  intros. unfold catoni_comparator.
  set (Z := 1 - p * (1 - exp (- C))). assert (0 < Z) by (apply bernoulli_laplace_positive; lra).
  pose proof (kl_term_ge x p (- C + - ln Z)). pose proof (kl_term_ge (1 - x) (1 - p) (- ln Z)).
  enough (p * exp (- C + - ln Z) + (1 - p) * exp (- ln Z) = 1) by (unfold kl; lra).
  rewrite exp_plus, (exp_Ropp (ln Z)), exp_ln by assumption. unfold Z in *. field. lra.
Qed.

(** For x > 0 the supremum is attained, where exp C is the odds ratio of p to x. *)
Lemma kl_variational_attained x p : 0 < x < p -> p < 1 ->
  exists C, 0 < C /\ kl x p = catoni_comparator C x p.
Proof.
  intros. set (C := ln p - ln x + ln (1 - x) - ln (1 - p)). exists C. split.
  - pose proof (ln_lt_ln x p). pose proof (ln_lt_ln (1 - p) (1 - x)). unfold C. lra.
  - unfold catoni_comparator. replace (1 - p * (1 - exp (- C))) with ((1 - p) / (1 - x)).
    + rewrite kl_as_entropies, ln_quotient by lra. unfold C. ring.
    + replace (- C) with (ln x + ln (1 - p) + - ln p + - ln (1 - x)) by (unfold C; ring).
      rewrite !exp_plus, !exp_Ropp, !exp_ln by lra. field. lra.
Qed.

(** The other half of the variational formula. At x = 0 the supremum is the limit for large C. *)
Lemma kl_le_variational x p c : 0 <= x < p -> p < 1 ->
  (forall C, 0 < C -> catoni_comparator C x p <= c) -> kl x p <= c.
Proof.
  intros [[? | <-] ?] ? below.
  - destruct (kl_variational_attained x p) as (C & positive & ->); [lra | lra | apply below, positive].
  - rewrite kl_from_zero by assumption. unfold catoni_comparator in below. enough (- c <= ln (1 - p)) by lra.
    apply le_of_exp. rewrite exp_ln by lra. apply le_epsilon. intros eps ?.
    set (C := ln (1 + p / eps)). assert (0 < p / eps) by (apply Rdiv_lt_0_compat; assumption).
    apply Rle_trans with (1 - p * (1 - exp (- C))).
    + apply le_of_ln; [apply exp_pos | apply bernoulli_laplace_positive; lra|]. rewrite ln_exp.
      enough (0 < C) by (specialize (below C); lra). rewrite <- ln_1. apply ln_lt_ln; lra.
    + unfold C. rewrite exp_Ropp, exp_ln by lra.
      apply Rmult_le_reg_l with (eps + p); [lra|]. field_simplify; nra.
Qed.

Fact klinv_le_klinv x c x' c' : 0 <= x -> x <= x' -> x' <= 1 -> 0 <= c -> c <= c' ->
  klinv x c <= klinv x' c'.
Proof.
  intros. apply klinv_le_upper_bound.
  - apply Rle_trans with x'; [assumption|]. apply klinv_is_lub. left. reflexivity.
  - intros p ? ?. apply le_klinv; [lra | lra|]. intros ?. apply kl_le_variational; [lra | lra|].
    intros C ?. pose proof (kl_ge_variational x p C). assert (C * x <= C * x') by nra.
    unfold catoni_comparator in *. lra.
Qed.

Fact klinv_ge_risk x c : 0 <= x <= 1 -> x <= klinv x c.
Proof. intros _. apply klinv_is_lub. left. reflexivity. Qed.

Fact klinv_le_1 x c : 0 <= x <= 1 -> klinv x c <= 1.
Proof. intros. apply klinv_le_upper_bound; intros; lra. Qed.

(** klinv is below each of Catoni's functions. *)
Fact klinv_le_catoni_function x c temperature : 0 <= x <= 1 -> 0 <= c -> 0 < temperature ->
  klinv x c <= catoni_function temperature x c.
Proof.
  intros range ? ?. apply klinv_le_upper_bound.
  - apply le_catoni_function_iff; [assumption..|].
    pose proof (ln_le_ln _ _ (exp_pos _) (exp_le_bernoulli_laplace temperature x range)) as chord.
    rewrite ln_exp in chord. unfold catoni_comparator. lra.
  - intros p ? ?. apply le_catoni_function_iff; [lra..|]. pose proof (kl_ge_variational x p temperature). lra.
Qed.

(** klinv is the greatest lower bound of Catoni's functions. *)
Lemma le_klinv_of_catoni_function x c p : 0 <= x <= 1 -> 0 <= c -> p <= 1 ->
  (forall C, 0 < C -> p <= catoni_function C x c) -> p <= klinv x c.
Proof.
  intros ? ? ? below. apply le_epsilon. intros eps ?. enough (p - eps <= klinv x c) by lra.
  apply le_klinv; [lra | lra|]. intros ?. apply kl_le_variational; [lra | lra|].
  intros C positive. specialize (below C positive). apply le_catoni_function_iff; lra.
Qed.

Lemma klinv_at_zero c : 0 <= c -> klinv 0 c = 1 - exp (- c).
Proof.
  intros. pose proof (exp_pos (- c)). apply Rle_antisym.
  - apply klinv_le_upper_bound.
    + pose proof (exp_le_exp (- c) 0). rewrite exp_0 in *. lra.
    + intros p ? below. rewrite kl_from_zero in below by lra.
      pose proof (exp_le_exp (- c) (ln (1 - p))) as bound. rewrite exp_ln in bound; lra.
  - apply le_klinv; [lra | lra|]. intros _. rewrite kl_from_zero by lra.
    replace (1 - (1 - exp (- c))) with (exp (- c)) by ring. rewrite ln_exp. lra.
Qed.

Lemma klinv_at_one c : klinv 1 c = 1.
Proof. apply Rle_antisym; [apply klinv_le_1 | apply klinv_ge_risk]; lra. Qed.
