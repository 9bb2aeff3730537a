(** Gamma(1/2) is the square root of pi, by Wallis's integrals.

    The integrals of cos^k over [0, pi/2] decrease in k, and satisfy a(k+2) = a(k) (k + 1) / (k + 2). So do
    the ratios Gamma((k + 1) / 2) / Gamma(k / 2 + 1), since Gamma is log-convex. These two properties fix
    a(1) / a(0), which is 2 / pi for the first sequence and 2 / Gamma(1/2)^2 for the second. *)

From Coq Require Import Reals Lra Lia.
From PacBayes Require Import Validity Definitions Identities Elementary Calculus Wallis GammaFunction.

Definition is_wallis_sequence (a : nat -> R) : Prop :=
  forall k : nat, 0 < a k /\ a (S k) <= a k /\ a (S (S k)) = (k + 1) / (k + 2) * a k.

Lemma wallis_is_wallis_sequence : is_wallis_sequence wallis.
Proof. intros k. auto using wallis_positive, wallis_decreases, wallis_recurrence. Qed.

(** The even terms are multiples of a(0), and the odd ones of a(1), by factors that do not depend on a. *)
Lemma wallis_factors (m : nat) : exists even odd, forall a, is_wallis_sequence a ->
  a (2 * m)%nat = even * a O /\ a (S (2 * m)) = odd * a 1%nat.
Proof.
  induction m as [|m (even & odd & IH)]; [exists 1, 1; simpl; intros; lra|].
  replace (2 * S m)%nat with (S (S (2 * m))) by lia. set (k := (2 * m)%nat) in *.
  exists ((k + 1) / (k + 2) * even), ((S k + 1) / (S k + 2) * odd). intros a sequence.
  destruct (sequence k) as (_ & _ & ->), (sequence (S k)) as (_ & _ & ->).
  destruct (IH a sequence) as [-> ->]. lra.
Qed.

Lemma wallis_ratio_nearly_le a b (m : nat) : is_wallis_sequence a -> is_wallis_sequence b ->
  (2 * m + 1) * (a 1%nat * b O) <= (2 * m + 2) * (a O * b 1%nat).
Proof.
  intros first second. pose proof (pos_INR m). destruct (wallis_factors m) as (even & odd & factors).
  destruct (factors a first) as [a_even a_odd], (factors b second) as [b_even b_odd].
  destruct (first O) as [? _], (second O) as [? _], (first (S (2 * m))) as [odd_positive _].
  destruct (first 1%nat) as [? _], (first (2 * m)%nat) as (_ & a_falls & _).
  destruct (second (S (2 * m))) as (_ & b_falls & _), (second (2 * m)%nat) as (_ & _ & recurrence).
  rewrite recurrence, b_even, b_odd, mult_INR in b_falls. replace (INR 2) with 2 in b_falls by (simpl; lra).
  rewrite a_even, a_odd in *. apply Rmult_le_reg_l with odd; [clear a_falls b_falls; nra|].
  apply (Rmult_le_compat_l ((2 * m + 1) * b O)) in a_falls; [|apply Rmult_le_pos; lra].
  apply (Rmult_le_compat_l ((2 * m + 2) * a O)) in b_falls; [|apply Rmult_le_pos; lra].
  field_simplify in b_falls; lra.
Qed.

Lemma wallis_ratio_le a b : is_wallis_sequence a -> is_wallis_sequence b -> a 1%nat * b O <= a O * b 1%nat.
Proof.
  intros first second. destruct (first O) as [? _], (second 1%nat) as [? _].
  pose proof (fun m => wallis_ratio_nearly_le a b m first second) as nearly.
  set (u := a 1%nat * b O) in *. set (v := a O * b 1%nat) in *. assert (0 < v) by (unfold v; nra).
  apply Rnot_lt_le. intros ?.
  destruct (whole_multiple_above (u - v) v) as [m large]; [lra|]. specialize (nearly m). lra.
Qed.

Lemma wallis_ratio_unique a b :
  is_wallis_sequence a -> is_wallis_sequence b -> a 1%nat * b O = a O * b 1%nat.
Proof.
  intros first second. pose proof (wallis_ratio_le a b first second).
  pose proof (wallis_ratio_le b a second first). lra.
Qed.

Lemma gamma_integrand_half_step s u : 0 < u -> gamma_integrand (s + 1 / 2) u = sqrt u * gamma_integrand s u.
Proof.
  intros. rewrite !gamma_integrand_formula, <- exp_of_half_ln, <- exp_plus by assumption. f_equal. field.
Qed.

(** Gamma is log-convex. This form of it comes from (1 - r sqrt u)^2 >= 0 under the integral. *)
Lemma Gamma_below_mixture s r : 0 < s -> 0 < r ->
  Gamma (s + 1 / 2) <= / (2 * r) * Gamma s + r / 2 * Gamma (s + 1).
Proof.
  intros. apply Gamma_is_least_upper_bound; [lra|]. intros a b ?.
  set (G u := / (2 * r) * gamma_primitive s u + r / 2 * gamma_primitive (s + 1) u).
  assert (0 < / (2 * r)) by (apply Rinv_0_lt_compat; lra). apply Rle_trans with (G b - G a).
  - apply (increment_le_increment _ (gamma_integrand (s + 1 / 2)) G
      (fun u => / (2 * r) * gamma_integrand s u + r / 2 * gamma_integrand (s + 1) u)); [lra | intros u ? ..].
    + apply gamma_primitive_derivative. lra.
    + apply derivable_pt_lim_plus; apply derivable_pt_lim_scal, gamma_primitive_derivative; lra.
    + replace (s + 1) with (s + 1 / 2 + 1 / 2) by field. rewrite !gamma_integrand_half_step by lra.
      assert (0 < gamma_integrand s u) by (apply gamma_integrand_positive; lra).
      assert (square : 0 <= / (2 * r) * gamma_integrand s u * (1 - r * sqrt u) ^ 2).
      { apply Rmult_le_pos; [nra | apply pow2_ge_0]. }
      apply Rminus_le, Ropp_le_cancel. rewrite Ropp_0. apply Rle_trans with (1 := square). right. field. lra.
  - pose proof (gamma_increment_le_Gamma s a b) as first.
    pose proof (gamma_increment_le_Gamma (s + 1) a b) as second.
    apply (Rmult_le_compat_l (/ (2 * r))) in first; [|lra ..].
    apply (Rmult_le_compat_l (r / 2)) in second; unfold G; lra.
Qed.

Lemma Gamma_ratio_decreases s : 0 < s -> Gamma (s + 1 / 2) / Gamma (s + 1) <= Gamma s / Gamma (s + 1 / 2).
Proof.
  intros positive. assert (0 < Gamma (s + 1 / 2) /\ 0 < Gamma (s + 1)) by (split; apply Gamma_positive; lra).
  set (r := Gamma (s + 1 / 2) / Gamma (s + 1)). assert (ratio : 0 < r) by (apply Rdiv_lt_0_compat; lra).
  pose proof (Gamma_below_mixture s r positive ratio) as mixture.
  apply Rmult_le_reg_l with (Gamma (s + 1) / 2); [lra|].
  apply Rle_trans with (Gamma (s + 1 / 2) - r / 2 * Gamma (s + 1)); [right; unfold r; field; lra|].
  apply Rle_trans with (/ (2 * r) * Gamma s); [lra | right; unfold r; field; lra].
Qed.

Lemma Gamma_ratio_is_wallis_sequence :
  is_wallis_sequence (fun k => Gamma ((k + 1) / 2) / Gamma ((k + 1) / 2 + 1 / 2)).
Proof.
  intros k. pose proof (pos_INR k). rewrite !S_INR. set (s := (k + 1) / 2). assert (0 < s) by (unfold s; lra).
  assert (0 < Gamma s /\ 0 < Gamma (s + 1 / 2)) by (split; apply Gamma_positive; lra). repeat split.
  - apply Rdiv_lt_0_compat; lra.
  - replace ((k + 1 + 1) / 2) with (s + 1 / 2) by (unfold s; field).
    replace (s + 1 / 2 + 1 / 2) with (s + 1) by field. apply Gamma_ratio_decreases. assumption.
  - replace ((k + 1 + 1 + 1) / 2) with (s + 1) by (unfold s; field).
    replace (s + 1 + 1 / 2) with (s + 1 / 2 + 1) by ring. rewrite !Gamma_successor by lra.
    unfold s at 1 3. field. lra.
Qed.

Lemma Gamma_half : Gamma (1 / 2) = sqrt PI.
Proof.
  pose proof (wallis_ratio_unique _ _ Gamma_ratio_is_wallis_sequence wallis_is_wallis_sequence) as same.
  unfold wallis in same. simpl in same. rewrite sin_PI2 in same.
  assert (0 < Gamma (1 / 2)) by (apply Gamma_positive; lra).
  replace ((1 + 1) / 2) with 1 in same by field. rewrite Rplus_0_l, (Rplus_comm 1) in same.
  replace (1 / 2 + 1 / 2) with 1 in same by field. rewrite Gamma_successor, Gamma_1 in same by lra.
  symmetry. apply sqrt_lem_1; [left; apply PI_RGT_0 | lra |].
  transitivity (Gamma (1 / 2) * (Gamma (1 / 2) / 1 * 1)); [field | rewrite <- same; field; lra].
Qed.
